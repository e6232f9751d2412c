"""The inputs that are no file."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from etforge import _core
from etforge.errors import usage_error

if TYPE_CHECKING:
    from numpy.typing import NDArray


@dataclass(frozen=True)
class Workload:
    """The text of a workload. Messages call it `name`, and its imports start from the working
    folder."""

    text: str
    name: str = "<workload>"


class Traces:
    """An input that `load` has read or evaluated. Any function takes it as its INPUT.

    A pickle holds only the arguments of `load`, so unpickling loads the input again.
    """

    def __init__(
        self, core: _core.Traces, name: str, num_npus: int, load_again: Callable[[], Traces]
    ) -> None:
        self.name = name
        self.num_npus = num_npus
        self._core = core
        self._load_again = load_again

    def nodes(self, rank: int = 0) -> dict[str, NDArray[Any]]:
        """Returns the rank's nodes as one array for each column, by rising id.

        The columns are `id`, `type` (such as "COMP_NODE"), `name`, `kind` (an operator class, or
        the kind of a collective), `flops`, `bytes`, `duration_ns`, `group_size` (of a collective),
        `peer` (of a message, and else -1) and `amount_unknown`.
        """
        if not 0 <= rank < 2**31:
            raise usage_error(f"{rank} is no rank")
        return self._core.nodes(rank)

    def __reduce__(self) -> tuple[Callable[[], Traces], tuple[()]]:
        return self._load_again, ()

    def __copy__(self) -> Traces:
        return self

    def __deepcopy__(self, memo: object) -> Traces:
        return self

    def __repr__(self) -> str:
        return f"<etforge.Traces of {self.name} on {self.num_npus:,} NPUs>"


Input = str | os.PathLike[str] | Workload | Traces


def core_input(source: Input) -> tuple[bytes, str | None, _core.Traces | None]:
    if isinstance(source, Workload):
        return os.fsencode(source.name), source.text, None
    if isinstance(source, Traces):
        return os.fsencode(source.name), None, source._core
    if not isinstance(source, str | bytes | os.PathLike):
        raise usage_error(f"{source!r} is no INPUT; flags are given as keywords")
    return os.fsencode(source), None, None
