"""What the commands return. The subclasses declare their most used keys, for editors and type
checkers; docs/commands.md lists all."""

from __future__ import annotations

import html
import json
from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:
    import pandas


class Record(dict[str, Any]):
    """A JSON object whose keys are attributes too."""

    def __getattr__(self, key: str) -> Any:
        if key not in self:
            raise AttributeError(f"there is no key {key!r}, only {', '.join(self)}")
        return self[key]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]


class Result:
    """What a command gives. Each key of its JSON is an attribute, and `str()` is what the command
    would print. A figure that is not known is absent, so `getattr(result, key, None)` is None."""

    _usual_table: ClassVar[str] = "findings"
    findings: list[Record]

    def __init__(self, document: str, text: str) -> None:
        self._document = document
        self._text = text
        self._values: Record = json.loads(document, object_hook=Record)

    def __getattr__(self, key: str) -> Any:
        if key.startswith("_"):
            raise AttributeError(key)
        return self._values.__getattr__(key)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._values]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Result) and self._values == other._values

    def __reduce__(self) -> tuple[type[Result], tuple[str, str]]:
        return type(self), (self._document, self._text)

    def __repr__(self) -> str:
        return self._text.rstrip()

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"

    def to_dict(self) -> dict[str, Any]:
        """Returns what the command writes with `--json`."""
        return dict(json.loads(self._document))

    def to_pandas(self, table: str | None = None) -> pandas.DataFrame:
        """Returns the list under the key `table`, or the result's main one, as a data frame.

        A nested key becomes a column such as `bytes.a`, but what a sweep varied keeps its name.
        What has a unit also gets a column of numbers in base units, such as `size_bytes`.
        """
        import pandas

        rows = self.to_dict().get(table or self._usual_table)
        if not isinstance(rows, list):
            tables = [key for key, value in self._values.items() if isinstance(value, list)]
            raise KeyError(f"this result has only the tables {', '.join(tables)}")
        frame = pandas.json_normalize([with_settings_as_columns(row, table) for row in rows])
        for name, column in frame.items():
            # Totals may pass 2^64, and pandas would keep such integers as objects.
            if column.dtype == object and all(type(each) is int for each in column.dropna()):
                frame[name] = column.astype(float)
        return frame


def with_settings_as_columns(row: Any, table: str | None) -> dict[str, Any]:
    if not isinstance(row, dict):
        return {str(table): row}
    settings = row.pop("set", {})
    quantities = row.pop("quantities", {})
    # As in the CSV, a varied `system` stays as it was written, even if it names a file.
    kept = {name: settings[name] for name in ("engine", "system") if name in settings}
    columns = {**settings, **row, **kept}
    for name, value in quantities.items():
        columns[f"quantities.{name}" if name in columns else name] = value
    return columns


class Folder(Result):
    """The result of `generate`."""

    output: str
    num_npus: int
    dims: list[int]
    nodes: int
    bytes: int


class Conversion(Folder):
    """The result of `convert`. Its main table is `ranks`."""

    _usual_table = "ranks"


class Verification(Result):
    """The result of `verify`. Its main table is `findings`."""

    ok: bool
    num_npus: int
    nodes: int


class Stats(Result):
    """The result of `stats`. Its main table is `collectives`."""

    _usual_table = "collectives"
    num_npus: int
    nodes: int
    flops: int
    parameters: int
    peak_memory_bytes: int
    reserved_memory_bytes: int
    fits: bool
    stack: str
    collectives: list[Record]


class Simulation(Result):
    """The result of `simulate`. Its main table is `collectives`."""

    _usual_table = "collectives"
    num_npus: int
    step_time_ns: int
    compute_ns: int
    exposed_comm_ns: int
    idle_ns: int
    tokens_per_second: float
    model_flop_utilisation: float
    peak_memory_bytes: int
    reserved_memory_bytes: int
    fits: bool
    stack: str
    bound_by: str
    summary: str
    compute_share_by_basis: dict[str, float]
    critical_path: list[Record]
    collectives: list[Record]


class Explanation(Result):
    """The result of `explain`. Its main table is `bounds`."""

    _usual_table = "bounds"
    step_time_ns: int
    bound_by: str
    summary: str
    bounds: list[Record]
    kernels: list[Record]
    host_operators: list[Record]
    late_ranks: list[Record]
    idle_by_cause: list[Record]
    collectives: list[Record]


class Service(Result):
    """The result of `serve`. Its main table has a row for each latency."""

    num_npus: int
    completed: int
    duration_ns: int
    output_tokens_per_second: float
    ttft_ns: Record
    tpot_ns: Record
    e2e_ns: Record
    overloaded: bool
    bound_by: str
    summary: str
    pools: list[Record]

    def to_pandas(self, table: str | None = None) -> pandas.DataFrame:
        import pandas

        if table is not None:
            return super().to_pandas(table)
        keys = ["ttft_ns", "tpot_ns", "e2e_ns", "queue_ns"]
        return pandas.DataFrame([self._values[key] for key in keys], index=keys)


class Comparison(Result):
    """The result of `compare`. Its main table is `time_ns`."""

    _usual_table = "time_ns"
    ok: bool
    verdict: str
    differences: list[Record]


class Calibration(Result):
    """The result of `calibrate`. Its main table is `residuals`."""

    _usual_table = "residuals"
    output: str
    fitted: list[Record]
    residuals: list[Record]


class Sweep(Result):
    """The result of `sweep`. Its main table is `results`, the best first."""

    _usual_table = "results"
    ranked_by: str
    results: list[Record]
    rejected: list[Record]
