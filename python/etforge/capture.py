"""Records a few steps of a PyTorch training loop for `etforge convert`.

On every rank, with PyTorch installed:

    with etforge.capture("traces") as profiler:
        for batch in loader:
            train_step(batch)
            profiler.step()

Each rank writes device.<rank>.json. Enter `capture` after `init_process_group`. The loop must run
`skip + 1 + steps` times or more.

With `host_trace=True`, each rank also writes host.<rank>.json, which has the operators' inputs and
outputs. Writing it can make a step of small operators several times as long.

This file needs nothing else of etforge, so a copy of it works beside a training script too.
"""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch.profiler import profile


@contextmanager
def capture(
    folder: str | Path, *, skip: int = 2, steps: int = 1, host_trace: bool = False
) -> Iterator[profile]:
    """Times `skip` steps without the profiler, warms it up for one more, and records `steps`."""
    import torch
    import torch.distributed as dist
    from torch.profiler import ExecutionTraceObserver, ProfilerAction, profile, schedule

    rank = dist.get_rank() if dist.is_available() and dist.is_initialized() else 0
    Path(folder).mkdir(parents=True, exist_ok=True)
    host = Path(folder, f"host.{rank}.json")
    device = Path(folder, f"device.{rank}.json")
    # An earlier run's files would pass for this one's.
    host.unlink(missing_ok=True)
    device.unlink(missing_ok=True)

    actions = schedule(wait=skip, warmup=1, active=steps, repeat=1)
    starts: list[int] = []

    def begin_step(step: int) -> ProfilerAction:
        """Notes the shortest skipped step, so that etforge can tell what recording cost."""
        if step <= skip:
            if torch.cuda.is_available() and torch.cuda.is_initialized():
                torch.cuda.synchronize()
            starts.append(time.perf_counter_ns())
        if step == skip > 0:
            shortest = min(starts[i + 1] - starts[i] for i in range(skip))
            profiler.preset_metadata_json("unprofiledStepNanoseconds", str(shortest))
        return actions(step)

    # The profiler starts and stops the observer, so both files cover the same steps.
    observer = ExecutionTraceObserver().register_callback(str(host)) if host_trace else None
    try:
        with profile(
            activities=torch.profiler.supported_activities(),
            schedule=begin_step,
            on_trace_ready=lambda done: done.export_chrome_trace(str(device)),
            record_shapes=True,
            # These events say which stream waited for which.
            experimental_config=torch.profiler._ExperimentalConfig(
                enable_cuda_sync_events=torch.cuda.is_available()
            ),
            execution_trace_observer=observer,
        ) as profiler:
            yield profiler
    finally:
        # Without this the host trace lacks its end.
        if observer:
            observer.unregister_callback()
    if profiler.step_num < skip + 1 + steps:
        raise RuntimeError(
            f"profiler.step() was called {profiler.step_num} times, "
            f"but the recording needs {skip + 1 + steps}"
        )
