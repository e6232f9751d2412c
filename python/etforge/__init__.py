"""Generates, verifies, simulates and converts Chakra execution traces.

Each command of the program `etforge` is a function that takes the INPUT and then the command's
flags as keywords:

    result = etforge.simulate("llama-3.1-8b", num_npus=8, set={"zero": 1})
    print(result.step_time_ns)

Bad input raises `Error`, and warnings go through the module `warnings` as `InputWarning`.
"""

from etforge._core import version as __version__
from etforge.capture import capture
from etforge.commands import (
    calibrate,
    compare,
    convert,
    explain,
    export,
    generate,
    load,
    report,
    serve,
    simulate,
    stats,
    sweep,
    verify,
)
from etforge.errors import Error, InputWarning
from etforge.inputs import Traces, Workload
from etforge.results import Result

__all__ = [
    "Error",
    "InputWarning",
    "Result",
    "Traces",
    "Workload",
    "__version__",
    "calibrate",
    "capture",
    "compare",
    "convert",
    "explain",
    "export",
    "generate",
    "load",
    "report",
    "serve",
    "simulate",
    "stats",
    "sweep",
    "verify",
]
