"""Records a few steps of a PyTorch training loop for `etforge convert`.

Copy this file beside your script, and on every rank:

    from capture import capture

    with capture("traces") as profiler:
        for batch in loader:
            train_step(batch)
            profiler.step()

Each rank writes host.<rank>.json and device.<rank>.json. Enter `capture` after
`init_process_group`. The loop must run `skip + 1 + steps` times or more.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
import torch.distributed as dist
from torch.profiler import ExecutionTraceObserver, profile, schedule


@contextmanager
def capture(folder: str | Path, *, skip: int = 2, steps: int = 1) -> Iterator[profile]:
    """Lets `skip` steps pass, warms the profiler up for one more, and records `steps`."""
    rank = dist.get_rank() if dist.is_available() and dist.is_initialized() else 0
    Path(folder).mkdir(parents=True, exist_ok=True)
    host = Path(folder, f"host.{rank}.json")
    device = Path(folder, f"device.{rank}.json")
    # An earlier run's file would pass for this one's if the loop ended too soon.
    device.unlink(missing_ok=True)

    # The profiler starts and stops the observer, so both files cover the same steps.
    observer = ExecutionTraceObserver()
    observer.register_callback(str(host))
    try:
        with profile(
            activities=torch.profiler.supported_activities(),
            schedule=schedule(wait=skip, warmup=1, active=steps, repeat=1),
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
        observer.unregister_callback()
    if profiler.step_num < skip + 1 + steps:
        raise RuntimeError(
            f"profiler.step() was called {profiler.step_num} times, "
            f"but the recording needs {skip + 1 + steps}"
        )
