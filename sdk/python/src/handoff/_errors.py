"""The SDK's errors. None of them is an approval."""

from ._types import Answer


class HandoffError(Exception):
    """Any failure that comes from handoff.

    `rule` names the cause for a program: the API's rule, such as "consumed", or one listed in docs/python.md.
    """

    def __init__(self, rule: str, message: str) -> None:
        super().__init__(rule, message)  # Pickling, as between workers, rebuilds an error from these.
        self.rule = rule

    def __str__(self) -> str:
        return str(self.args[1])


class NotApproved(HandoffError):
    """The agent may not go on, and nor may any other worker. The message is written for a model.

    `answer` is the person's, if it was "reject" or "done".
    """

    def __init__(self, rule: str, message: str, answer: Answer | None = None) -> None:
        super().__init__(rule, message)
        self.answer = answer
