"""How findings reach a Python program."""

from typing import Any

from etforge.results import Record


class Error(Exception):
    """A call failed. `findings` holds all that it found, as in the JSON, and `code` is that of the
    first error among them."""

    def __init__(self, message: str, findings: list[dict[str, Any]]) -> None:
        super().__init__(message, findings)
        self.findings = [Record(each) for each in findings]
        self.code: str = next(each["code"] for each in findings if each["severity"] == "error")

    def __str__(self) -> str:
        return str(self.args[0]).rstrip()


class InputWarning(UserWarning):
    """A finding that did not stop the call. `code` names its kind."""

    def __init__(self, message: str, code: str) -> None:
        super().__init__(message, code)
        self.code = code

    def __str__(self) -> str:
        return str(self.args[0]).rstrip()


def usage_error(message: str) -> Error:
    finding = {"code": "usage", "severity": "error", "message": message}
    return Error(f"error[usage]: {message}", [finding])
