"""Measures calls from Python against the same commands. docs/performance.md has the method."""

import _thread
import os
import subprocess
import threading
import time
from collections.abc import Callable
from pathlib import Path

import etforge

ROUNDS = 9
CALLS = 10_000


def seconds_of(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def compare_with_command(call: Callable[[], object], words: str) -> None:
    def command() -> None:
        subprocess.run(["etforge", *words.split(), "--json"], check=True, capture_output=True)

    rounds = [(seconds_of(call), seconds_of(command)) for _ in range(ROUNDS)]
    ours, baseline = (min(times) for times in zip(*rounds, strict=True))
    print(f"{words}\n  {ours:.4f} s / {baseline:.4f} s = {ours / baseline:.2f}x")


def resident_mebibytes() -> float:
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGESIZE") / 2**20


def measure_growth() -> None:
    def call(times: int) -> float:
        for i in range(times):
            etforge.simulate("data_parallel", num_npus=8, set={"bucket": f"{i + 1}KiB"})
        return resident_mebibytes()

    print(f"{CALLS:,} calls\n  {call(CALLS // 10):.1f} MiB before, {call(CALLS):.1f} MiB after")


def measure_interrupt(name: str, call: Callable[[], object]) -> None:
    delay = 1
    threading.Timer(delay, _thread.interrupt_main).start()
    start = time.perf_counter()
    try:
        call()
    except KeyboardInterrupt:
        print(f"Ctrl-C in {name}\n  stopped after {time.perf_counter() - start - delay:.2f} s")


def main() -> None:
    compare_with_command(lambda: etforge.simulate("collective"), "simulate collective")
    compare_with_command(
        lambda: etforge.simulate("llama-3.1-70b", num_npus=256, set={"tp": 8, "pp": 4, "zero": 1}),
        "simulate llama-3.1-70b --num_npus 256 --set tp=8 --set pp=4 --set zero=1",
    )
    compare_with_command(
        lambda: etforge.sweep("gpt2", vary={"layers": "1:48"}), "sweep gpt2 --vary layers=1:48"
    )
    compare_with_command(
        lambda: etforge.simulate("gpt2", num_npus=512, jitter="5%"),
        "simulate gpt2 --num_npus 512 --jitter 5%",
    )
    measure_growth()
    measure_interrupt(
        "a simulation",
        lambda: etforge.simulate(
            "llama-3.1-70b", num_npus=16384, set={"tp": 8, "pp": 4, "zero": 1}, jitter="2%"
        ),
    )
    measure_interrupt(
        "a search for layouts",
        lambda: etforge.sweep(
            "deepseek-v3", num_npus=2048, set={"global_batch": 15360}, vary={"layout": "auto"}
        ),
    )


if __name__ == "__main__":
    main()
