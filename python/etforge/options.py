"""The keywords of each command, and their spelling as the values of flags."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TypedDict, TypeGuard

from etforge import _core
from etforge.errors import usage_error

Path = str | os.PathLike[str]
Paths = Path | Iterable[Path]
Ranks = int | str | Iterable[int]
Lengths = int | str | tuple[int, int]
Settings = Mapping[str, object] | str | Iterable[str]


class CallOptions(TypedDict, total=False):
    max_npus: int
    max_steps: int
    max_nodes: int
    max_total_nodes: int
    max_call_depth: int
    max_bytes: int
    max_memory: int
    strict: bool
    threads: int
    quiet: bool
    progress: Callable[[str, int, int], object]


class SystemOptions(CallOptions, total=False):
    set: Settings
    num_npus: int
    system: Paths
    stack: Path
    kernels: Paths
    fabric: Path
    seed: int


class JobOptions(SystemOptions, total=False):
    dims: int | str | Iterable[int]
    num_dims: int
    pass_unknown: bool
    placement: Path
    comm_group: Path
    step: int
    operators: Paths
    expand: Settings
    algorithms: Paths
    slow_rank: Mapping[int | str, str] | str | Iterable[str]
    slow_link: Settings
    jitter: str
    no_fold: bool


class WhatIfOptions(JobOptions, total=False):
    host: str
    scale: Settings


class RecostOptions(WhatIfOptions, total=False):
    recost: bool
    recost_network: bool
    recost_compute: bool


class TimingOptions(RecostOptions, total=False):
    engine: str
    congestion_aware: bool
    astra_sim: Path
    timeout: float | str


class FolderOptions(WhatIfOptions, total=False):
    output: Path
    target: str
    ns3: bool
    gzip: bool
    ranks: Ranks
    shard: str


class VerifyOptions(JobOptions, total=False):
    target: str


class SimulateOptions(TimingOptions, total=False):
    per_rank: bool
    timeline: Path
    timeline_ranks: Ranks
    flows: Path
    links: Path
    record: Path
    output: Path


class ExplainOptions(RecostOptions, total=False):
    top: int
    by: str


class CompareOptions(WhatIfOptions, total=False):
    tolerance: str
    time_tolerance: str
    rank: int
    all: bool
    output: Path
    recost: bool
    recost_a: bool
    recost_b: bool
    set_a: Settings
    set_b: Settings
    system_a: Path
    system_b: Path
    num_npus_a: int
    num_npus_b: int
    step_a: int
    step_b: int
    steps_a: int
    steps_b: int


class CalibrateOptions(JobOptions, total=False):
    output: Path
    holdout: str


class ServingOptions(TypedDict, total=False):
    requests: Path
    concurrency: int
    rate: float
    num_requests: int
    input_tokens: Lengths
    output_tokens: Lengths
    max_batch_tokens: int
    max_seqs: int
    memory_fraction: float | str
    prefix_cache: bool
    recv_interval: int
    batch_wait_steps: int
    batch_wait_ratio: float | str
    router: str
    prefill_npus: int
    prefill_set: Settings
    draft_tokens: int
    draft_layers: int
    acceptance: float | str


class ServeOptions(SystemOptions, ServingOptions, total=False):
    output: Paths
    traces: Path
    window: str


class SweepOptions(TimingOptions, ServingOptions, total=False):
    slo: Settings
    vary: Settings
    output: Paths
    top: int
    all: bool
    limit: int
    journal: Path
    shard: str


class ExportOptions(JobOptions, total=False):
    output: Path
    rank: int
    nodes: Ranks
    match: str
    around: int
    max_drawn: int
    timeout: int


class ReportOptions(TimingOptions, total=False):
    output: Path
    timeline_ranks: Ranks
    max_slices: int


PATH_OPTIONS = {
    "system",
    "stack",
    "kernels",
    "fabric",
    "placement",
    "comm_group",
    "operators",
    "algorithms",
}
# The options whose one value may be a list, and what stands between its items.
SEPARATORS = {
    "dims": "x",
    "system": "+",
    "ranks": ",",
    "timeline_ranks": ",",
    "nodes": ",",
    "input_tokens": "..",
    "output_tokens": "..",
}


def is_list(value: object) -> TypeGuard[Iterable[object]]:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def value_text(name: str, value: object) -> str:
    """Returns the value of an option or a parameter as the command line would spell it."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, bytes | os.PathLike):
        return os.fsdecode(value)
    if not is_list(value):
        return str(value)
    if isinstance(value, range) and value and SEPARATORS.get(name) == "..":
        value = (value[0], value[-1])
    items = [value_text("", item) for item in value]
    return SEPARATORS[name].join(items) if name in SEPARATORS else f"[{','.join(items)}]"


def setting_text(option: str, name: str, value: object) -> str:
    if option != "vary":
        return f"{name}={value_text('', value)}"
    values = value if is_list(value) else [value]
    return f"{name}={','.join(value_text(name, each) for each in values)}"


def flags_of(command: str, options: Mapping[str, object]) -> Iterator[tuple[str, str]]:
    """Yields the name and the text of each flag. An option that is None is left out."""
    described = _core.describe_options(command)
    for name, value in options.items():
        if name not in described:
            yield name, ""  # The call refuses it, and suggests the nearest name.
            continue
        is_switch, is_repeatable, _ = described[name]
        if value is None or (is_switch and not value):
            continue
        if name in SEPARATORS or not is_list(value):
            yield name, value_text(name, value)
        elif not is_repeatable:
            raise usage_error(f"`{name}` takes one value, not {value!r}")
        elif isinstance(value, Mapping):
            given = {str(key): each for key, each in value.items() if each is not None}
            yield from ((name, setting_text(name, key, each)) for key, each in given.items())
        else:
            yield from ((name, value_text(name, each)) for each in value)
