"""Hand an agent's task to a person, and act on the answer once.

The framework adapters are optional imports: `handoff.langchain` and `handoff.openai_agents`.
"""

from ._client import AsyncHandoff
from ._errors import HandoffError, NotApproved
from ._sync import Handoff
from ._types import Answer, CardStatus, Ticket

__all__ = ["Answer", "AsyncHandoff", "CardStatus", "Handoff", "HandoffError", "NotApproved", "Ticket"]
