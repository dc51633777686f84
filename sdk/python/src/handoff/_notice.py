"""How a model learns of a person's answer: from a notice in the call's output."""

import re
from typing import Any

from . import _json
from ._approval import note_of
from ._errors import NotApproved
from ._types import Answer

_EDITS_PHRASE = "approved the call with these arguments in place of yours:"
_EDITS_AT_END = re.compile(_EDITS_PHRASE + r" (\{.*\})\Z")


def refusal_notice(refusal: NotApproved) -> str:
    """Drafts know a call that did not run by the first sentence."""
    return f"Tool execution was not approved. {refusal}"


def approval_notice(answer: Answer) -> str:
    """It is empty if the person changed nothing and wrote no note."""
    edits = f"{answer.by} {_EDITS_PHRASE} {_json.dumps(answer.values)}" if answer.values else ""
    return f"{note_of(answer)}\n{edits}".strip()


def edits_in(output: object) -> dict[str, Any]:
    """Read the edits back from an output.

    A framework's history keeps the arguments that the model gave, so without this
    a later card would show a step that was never made.
    """
    if isinstance(output, list) and output and isinstance(output[-1], dict):
        output = output[-1].get("text")
    found = _EDITS_AT_END.search(output) if isinstance(output, str) else None
    try:
        return dict(_json.loads(found[1])) if found else {}
    except ValueError:
        return {}  # The tool's own text only looked like a notice.
