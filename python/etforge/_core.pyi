from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

version: str

class Traces:
    def nodes(self, rank: int) -> dict[str, NDArray[Any]]: ...

def run(
    command: str,
    inputs: list[tuple[bytes, str | None, Traces | None]],
    options: list[tuple[str, bytes]],
    on_progress: Callable[[str, int, int], object] | None,
) -> tuple[str, str, list[str], Traces | None]:
    """Returns the JSON, the text, a message for each finding, and the traces of a load."""

def describe_options(command: str) -> dict[str, tuple[bool, bool, str]]:
    """Returns whether each option is a switch, whether it is repeatable, and its help."""
