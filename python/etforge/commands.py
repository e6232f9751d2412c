"""One function for each command."""

from __future__ import annotations

import functools
import inspect
import os
import warnings
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, Unpack

from etforge import _core, options, results
from etforge.errors import Error, InputWarning, usage_error
from etforge.inputs import Input, Traces, core_input

AnyResult = TypeVar("AnyResult", bound=results.Result)
Function = TypeVar("Function", bound=Callable[..., Any])


def flattened(inputs: tuple[Any, ...]) -> list[Input]:
    """The files of a recording may come as one list."""
    return list(inputs[0] if len(inputs) == 1 and isinstance(inputs[0], list | tuple) else inputs)


def run(
    command: str, kind: type[AnyResult], inputs: tuple[Input, ...], given: Mapping[str, Any]
) -> tuple[AnyResult, _core.Traces | None]:
    keywords = dict(given)
    is_quiet = keywords.pop("quiet", False)
    progress = keywords.pop("progress", None)
    if progress is not None and not callable(progress):
        raise usage_error(f"`progress` takes a function, not {progress!r}")
    flags = [(name, os.fsencode(text)) for name, text in options.flags_of(command, keywords)]
    document, text, messages, traces = _core.run(
        command, [core_input(each) for each in flattened(inputs)], flags, progress
    )
    result = kind(document, text)
    errors = []
    for finding, message in zip(result.findings, messages, strict=True):
        if finding.severity == "error":
            errors.append(message)
        elif not is_quiet:
            warnings.warn(InputWarning(message, finding.code), stacklevel=3)
    if not errors:
        return result, traces
    # For a check, errors are an answer.
    if not hasattr(result, "ok"):
        raise Error("".join(errors), result.to_dict()["findings"])
    return kind(document, "".join(errors) + text), traces


def documents_options(function: Function) -> Function:
    """Adds the help of the command's flags to the function's docstring."""
    lines = [inspect.getdoc(function) or "", "", "Keywords:"]
    for name, (_, _, text) in _core.describe_options(function.__name__).items():
        lines.append(f"    {name}: {text}")
    lines.append("    quiet: Give no warnings; they are still among the result's findings")
    lines.append("    progress: A function that is called with a stage, the items done, and all")
    function.__doc__ = "\n".join(lines)
    return function


@documents_options
def load(*inputs: Input, **keywords: Unpack[options.JobOptions]) -> Traces:
    """Reads or evaluates an input once. Later calls may still change its system."""
    result, core = run("load", results.Result, inputs, keywords)
    assert core is not None
    sources = flattened(inputs)
    name = os.fsdecode(core_input(sources[0])[0])
    return Traces(core, name, result.num_npus, repeatable_load(sources, keywords))


def is_bundled(name: object) -> bool:
    listed = run("list", results.Result, (), {})[0]
    return any(each.name == name for each in [*listed.workloads, *listed.systems, *listed.stacks])


def repeatable_load(sources: list[Input], keywords: Mapping[str, Any]) -> Callable[[], Traces]:
    """Returns the same load, safe from changes to its arguments and to the working folder."""

    def anchored(value: Any) -> Any:
        if not isinstance(value, str | os.PathLike):
            return value
        parts = str(value).split("+")
        if len(parts) > 1 and all(map(os.path.isfile, parts)):
            return "+".join(map(os.path.abspath, parts))
        # A bundled name outranks a folder of that name, so only a path becomes absolute.
        is_path = os.path.isfile(value) or (os.path.isdir(value) and not is_bundled(value))
        return os.path.abspath(value) if is_path else value

    frozen: dict[str, Any] = {"quiet": True}
    described = _core.describe_options("load")
    for name, text in options.flags_of("load", {key: keywords.get(key) for key in described}):
        value = anchored(text) if name in options.PATH_OPTIONS else text
        is_repeatable = described[name][1]
        frozen[name] = [*frozen.get(name, []), value] if is_repeatable else value
    return functools.partial(load, *map(anchored, sources), **frozen)


@documents_options
def generate(*inputs: Input, **keywords: Unpack[options.FolderOptions]) -> results.Folder:
    """Verifies an input, and writes the folder `output`, which ASTRA-sim runs."""
    return run("generate", results.Folder, inputs, keywords)[0]


@documents_options
def convert(*inputs: Input, **keywords: Unpack[options.FolderOptions]) -> results.Conversion:
    """Converts a recorded PyTorch run, given by its folder or its files, into the folder
    `output`."""
    return run("convert", results.Conversion, inputs, keywords)[0]


@documents_options
def verify(*inputs: Input, **keywords: Unpack[options.VerifyOptions]) -> results.Verification:
    """Says what would keep the ranks from finishing. Such a fault makes `ok` false, and raises no
    error."""
    return run("verify", results.Verification, inputs, keywords)[0]


@documents_options
def stats(*inputs: Input, **keywords: Unpack[options.JobOptions]) -> results.Stats:
    """Counts an input's work, traffic and memory."""
    return run("stats", results.Stats, inputs, keywords)[0]


@documents_options
def simulate(*inputs: Input, **keywords: Unpack[options.SimulateOptions]) -> results.Simulation:
    """Predicts the step time, and says where it goes."""
    return run("simulate", results.Simulation, inputs, keywords)[0]


@documents_options
def explain(*inputs: Input, **keywords: Unpack[options.ExplainOptions]) -> results.Explanation:
    """Says what bounds the step, and what removing each bound would gain."""
    return run("explain", results.Explanation, inputs, keywords)[0]


@documents_options
def serve(model: Input, **keywords: Unpack[options.ServeOptions]) -> results.Service:
    """Predicts the latency and throughput of a server under a load."""
    return run("serve", results.Service, (model,), keywords)[0]


@documents_options
def compare(a: Input, b: Input, **keywords: Unpack[options.CompareOptions]) -> results.Comparison:
    """Says where two inputs differ. A difference beyond a tolerance makes `ok` false."""
    return run("compare", results.Comparison, (a, b), keywords)[0]


@documents_options
def calibrate(*inputs: Input, **keywords: Unpack[options.CalibrateOptions]) -> results.Calibration:
    """Fits a system to a recorded run, and writes it to the file `output`."""
    return run("calibrate", results.Calibration, inputs, keywords)[0]


@documents_options
def sweep(*inputs: Input, **keywords: Unpack[options.SweepOptions]) -> results.Sweep:
    """Simulates each combination of `vary`, such as `{"tp": [1, 2, 4]}`, and ranks them."""
    return run("sweep", results.Sweep, inputs, keywords)[0]


@documents_options
def export(*inputs: Input, **keywords: Unpack[options.ExportOptions]) -> results.Result:
    """Writes an input as JSON, or draws one rank's graph, in the file `output`."""
    return run("export", results.Result, inputs, keywords)[0]


@documents_options
def report(*inputs: Input, **keywords: Unpack[options.ReportOptions]) -> results.Result:
    """Writes the page `output`, with the timeline, memory, traffic and findings."""
    return run("report", results.Result, inputs, keywords)[0]
