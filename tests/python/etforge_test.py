"""The package against the program, whose JSON is the reference."""

import _thread
import inspect
import json
import multiprocessing
import pickle
import shlex
import signal
import subprocess
import sys
import threading
import typing
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy
import pandas
import pytest

import etforge

RECORDING = Path(__file__).resolve().parents[2] / "examples/recording"
GPU_RECORDING = Path(__file__).resolve().parents[1] / "wild/custom-all-reduce/trace"
RING = "async { send(1 MiB, to = world.next) }\nrecv(1 MiB, from = world.prev)\n"
DEADLOCK = "recv(1 MiB, from = world.prev)\nsend(1 MiB, to = world.next)\n"
SMALL = {"num_npus": 4, "set": {"layers": 2}}

# A command, its inputs, its keywords, and the same as flags.
CASES = [
    ("generate", ["gpt2"], {**SMALL, "output": Path("out"), "ranks": range(2), "gzip": True},
     "--num_npus 4 --set layers=2 -o out --ranks 0,1 --gzip"),
    ("convert", [RECORDING], {"output": "out", "target": "chakra"}, "-o out --target chakra"),
    ("convert", sorted(GPU_RECORDING.iterdir()), {"output": "out"}, "-o out"),
    ("verify", ["collective"], {"dims": (16, 2), "target": "astra-sim"},
     "--dims 16x2 --target astra-sim"),
    ("stats", ["gpt2"], {"num_npus": numpy.int64(8), "set": {"tp": 2, "sp": True}, "step": None},
     "--num_npus 8 --set tp=2 --set sp=true"),
    ("simulate", ["llama-3.1-8b"], {"num_npus": 8, "set": {"zero": 1}, "recost": False},
     "--num_npus 8 --set zero=1"),
    ("simulate", ["data_parallel"], {"num_npus": 4, "slow_rank": {1: "20%"}, "per_rank": True},
     "--num_npus 4 --slow_rank 1=20% --per_rank"),
    ("compare", ["gpt2", "gpt2"], {**SMALL, "set_b": {"layers": 3}, "tolerance": "1%"},
     "--num_npus 4 --set layers=2 --set_b layers=3 --tolerance 1%"),
    ("calibrate", [GPU_RECORDING], {"output": "fit.yml"}, "-o fit.yml"),
    ("sweep", ["collective"], {"vary": {"size": ["1MiB", "1GiB"], "dims": [(8, 2), (4, 4)]}},
     "--vary size=1MiB,1GiB --vary dims=8x2,4x4"),
    ("export", ["gpt2"], {**SMALL, "output": "g.dot", "nodes": [1, 2, 3]},
     "--num_npus 4 --set layers=2 -o g.dot --nodes 1,2,3"),
    ("report", ["gpt2"], {**SMALL, "output": "r.html"}, "--num_npus 4 --set layers=2 -o r.html"),
]  # fmt: skip


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def program(*words, folder="."):
    return subprocess.run(["etforge", *map(str, words)], capture_output=True, text=True, cwd=folder)


def files_in(folder):
    return {f.relative_to(folder): f.read_bytes() for f in Path(folder).rglob("*") if f.is_file()}


@pytest.mark.parametrize(("command", "inputs", "keywords", "flags"), CASES)
def test_each_function_gives_what_its_command_does(
    command, inputs, keywords, flags, tmp_path_factory
):
    elsewhere = tmp_path_factory.mktemp("program")
    expected = program(command, *inputs, *shlex.split(flags), "--json", folder=elsewhere)
    result = getattr(etforge, command)(*inputs, **keywords, quiet=True)
    assert result.to_dict() == json.loads(expected.stdout)
    assert len(result.to_dict()) > 1
    assert files_in(".") == files_in(elsewhere)
    assert all(getattr(result, key) == value for key, value in result.to_dict().items())
    copy = pickle.loads(pickle.dumps(result))
    assert (type(copy), copy, str(copy)) == (type(result), result, str(result))


@pytest.mark.parametrize("command", sorted({case[0] for case in CASES} | {"load"}))
def test_the_typed_keywords_are_the_flags(command):
    function = getattr(etforge, command)
    annotation = inspect.get_annotations(function, eval_str=True)["keywords"]
    typed = set(typing.get_type_hints(typing.get_args(annotation)[0]))
    assert typed == {*etforge._core.describe_options(command), "quiet", "progress"}
    assert all(f"\n    {name}: " in function.__doc__ for name in typed)


def test_a_result_reads_as_the_command_prints_it_and_stays_text_in_a_notebook():
    assert str(etforge.simulate("gpt2")) == program("simulate", "gpt2").stdout.rstrip()
    page = etforge.stats(etforge.Workload(RING, name="<b>ring"))._repr_html_()
    assert page.startswith("<pre>&lt;b&gt;ring on 64 NPUs")


def test_tables_hold_numbers():
    frame = etforge.sweep("gpt2", num_npus=4, vary={"layers": [1, 2], "tp": "1,2"}).to_pandas()
    assert sorted(zip(frame.layers, frame.tp, strict=True)) == [(1, 1), (1, 2), (2, 1), (2, 2)]
    for column in ["layers", "step_time_ns", "model_flop_utilisation"]:
        assert pandas.api.types.is_numeric_dtype(frame[column])
    huge = etforge.stats("collective", num_npus=65536, set={"size": "1000TB"}).to_pandas()
    assert huge.bytes.dtype == float
    assert huge.bytes[0] == 65536e15
    with pytest.raises(KeyError, match="critical_path"):
        etforge.simulate("gpt2").to_pandas("nothing")


def test_varied_quantities_are_columns_of_numbers():
    network = "[{topology: ring, size: auto, bandwidth: 100 GB/s, latency: 1 us}]"
    Path("mine.yml").write_text(f"name: ours\ndevice: a100\nnetwork: {network}\n")
    vary = {"size": "512KiB:2MiB:x2", "system": ["mine.yml"]}
    swept = etforge.sweep("collective", num_npus=8, vary=vary, output="c.csv")
    for frame in [swept.to_pandas(), pandas.read_csv("c.csv")]:
        assert list(frame.sort_values("size_bytes")["size"]) == ["512KiB", "1MiB", "2MiB"]
        assert list(frame.size_bytes) == [2**19, 2**20, 2**21]
        assert frame.bus_bytes_per_second.is_monotonic_increasing
        assert pandas.api.types.is_numeric_dtype(frame.bus_bytes_per_second)
        assert set(zip(frame.engine, frame.system, strict=True)) == {("builtin", "mine.yml")}


def test_a_quantity_replaces_no_figure():
    workload = etforge.Workload("param idle = 1 ms\ncompute(time = idle)")
    frame = etforge.sweep(workload, vary={"idle": ["2ms"]}).to_pandas()
    assert (frame["idle_ns"][0], frame["quantities.idle_ns"][0]) == (0, 2_000_000)


def test_the_text_of_a_workload_is_an_input():
    text = "param size = 1 MiB\nall_reduce(size)\n"
    Path("w.workload").write_text(text)
    workload = etforge.Workload(text)
    assert etforge.simulate(workload, num_npus=8) == etforge.simulate("w.workload", num_npus=8)
    vary = {"size": ["1MiB", "2MiB"]}
    assert etforge.sweep(workload, vary=vary) == etforge.sweep("w.workload", vary=vary)
    assert etforge.compare(workload, "w.workload", set={"size": "3MiB"}, tolerance="0%").ok


def test_loaded_traces_stand_for_their_source():
    job = {**SMALL, "system": "dgx-a100"}
    traces = etforge.load("gpt2", **job)
    assert etforge.stats(traces) == etforge.stats("gpt2", **job)
    for more in [{}, {"system": "dgx-b200"}, {"expand": "ring"}, {"jitter": "5%"}]:
        assert etforge.simulate(traces, **more) == etforge.simulate("gpt2", **{**job, **more})
    systems = {"system": ["dgx-a100", "dgx-h100"]}
    assert etforge.sweep(traces, vary=systems) == etforge.sweep("gpt2", **SMALL, vary=systems)
    assert etforge.stats(pickle.loads(pickle.dumps(traces))) == etforge.stats(traces)
    with pytest.raises(etforge.Error, match="no parameters"):
        etforge.stats(traces, set={"layers": 3})


def test_loaded_traces_keep_their_slow_ranks_and_their_algorithm():
    job = {**SMALL, "slow_rank": {3: "50%"}}
    expected = etforge.simulate("gpt2", **job, system="dgx-a100")
    assert etforge.simulate(etforge.load("gpt2", **job), system="dgx-a100") == expected
    with pytest.raises(etforge.Error, match="were expanded"):
        etforge.simulate(etforge.load("gpt2", **SMALL, expand="ring"), expand="direct")


def test_a_pickle_of_traces_outlasts_its_arguments_and_its_folder(monkeypatch):
    Path("w").write_text("param n = 1\nfor i in 0..n { compute(time = 1 us) }\n")
    settings = {"n": 2}
    traces = etforge.load("w", set=settings)
    settings["n"] = 5
    monkeypatch.chdir("/")
    assert len(pickle.loads(pickle.dumps(traces)).nodes()["id"]) == 2


def test_python_may_exit_while_a_daemon_thread_is_in_a_call():
    script = """if True:
        import etforge, threading, time
        def sweep(): etforge.sweep("gpt2", vary={"layers": "1:5000"})
        def loop():
            while True: etforge.simulate("collective")
        for call in [sweep, loop]: threading.Thread(target=call, daemon=True).start()
        time.sleep(0.3)"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)


def test_no_output_replaces_what_loaded_traces_were_read_from():
    Path("w.dot").write_text(RING)
    with pytest.raises(etforge.Error, match="is an input"):
        etforge.export(etforge.load("w.dot"), output="w.dot")


def test_nodes_are_columns():
    text = 'compute("a", flops = 5 GFLOP, bytes = 7 MB)\nall_reduce(3 KiB)\n' + RING
    traces = etforge.load(etforge.Workload(text), num_npus=4)
    nodes = traces.nodes(3)
    assert [key for key, column in nodes.items() if column.dtype == object] == ["name"]
    assert list(nodes["id"]) == [0, 1, 2, 3]
    assert list(nodes["name"]) == ["a", "all_reduce", "send", "recv"]
    assert list(nodes["type"][:2]) == ["COMP_NODE", "COMM_COLL_NODE"]
    assert list(nodes["flops"]) == [5e9, 0, 0, 0]
    assert list(nodes["bytes"]) == [7e6, 3 * 2**10, 2**20, 2**20]
    assert list(nodes["group_size"]) == [0, 4, 0, 0]
    assert list(nodes["peer"]) == [-1, -1, 0, 2]
    assert nodes["duration_ns"][0] > 0
    for rank in [-1, 4]:
        with pytest.raises(etforge.Error):
            traces.nodes(rank)


@pytest.mark.parametrize(
    ("source", "keywords", "code"),
    [
        ("gtp2", {}, "unknown-input"),
        (None, {}, "usage"),
        (etforge.Workload(" "), {}, "unknown-input"),
        ("gpt2", {"num_npu": 8}, "usage"),
        ("gpt2", {"num_npus": -1}, "usage"),
        ("gpt2", {"stack": ["megatron", "torchtitan"]}, "usage"),
        ("collective", {"dims": 64, "strict": True}, "dropped-network"),
        (etforge.Workload("all_reduce("), {}, "syntax"),
        (etforge.Workload(DEADLOCK), {}, "deadlock"),
    ],
)
def test_bad_input_raises_an_error(source, keywords, code):
    with pytest.raises(etforge.Error) as raised:
        etforge.simulate(source, **keywords)
    error = pickle.loads(pickle.dumps(raised.value))
    assert error.code == error.findings[0].code == code
    assert f"error[{code}]" in str(error)


def test_a_fault_is_the_answer_of_a_check():
    result = etforge.verify(etforge.Workload(DEADLOCK))
    assert not result.ok
    assert result.findings[0].code == "deadlock"
    assert "wait for each other" in str(result)


def test_warnings_point_at_the_caller_and_nothing_is_printed(capfd):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        etforge.generate("collective", dims=16, output="out", threads=64)
    assert [(each.message.code, each.filename) for each in caught] == [
        ("dropped-network", __file__)
    ]
    assert capfd.readouterr() == ("", "")


def simulate_on(num_npus):
    return etforge.simulate("gpt2", num_npus=num_npus, threads=num_npus % 3 + 1)


def test_calls_run_at_once_in_threads_and_in_processes():
    sizes = [1, 2, 4, 8, 16, 32] * 2
    expected = [simulate_on(size) for size in sizes]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(simulate_on, sizes)) == expected
    with multiprocessing.get_context("fork").Pool(2) as processes:
        assert processes.map(simulate_on, sizes) == expected


ENDLESS = etforge.Workload("let i = 0\nwhile true { i += 1 }\n")


@pytest.mark.parametrize(
    "call",
    [
        lambda: etforge.stats(ENDLESS, max_steps=10**15),
        lambda: etforge.simulate("llama-3.1-70b", num_npus=16384, set={"tp": 8}, jitter="5%"),
        lambda: etforge.sweep("gpt2", vary={"layers": "1:5000"}),
        lambda: etforge.generate("collective", num_npus=2**20, output="out"),
    ],
)
def test_ctrl_c_stops_a_call_that_would_go_on(call):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # The timer's thread can run only if the call releases the GIL.
    threading.Timer(0.5, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        call()
    assert not Path("out").exists()
    assert etforge.verify("collective").ok


def test_an_exception_from_the_progress_function_stops_the_call():
    def give_up(stage, done, total):
        raise TimeoutError(f"{stage} {done <= total == 5000}")

    with pytest.raises(TimeoutError, match="Sweeping True"):
        etforge.sweep("gpt2", vary={"layers": "1:5000"}, progress=give_up)


def test_importing_needs_neither_torch_nor_pandas():
    script = "import sys, etforge; print(callable(etforge.capture), *sys.modules)"
    words = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert words[0] == "True"
    assert not {"torch", "pandas"} & set(words)


def test_astra_files_named_singly_with_the_congestion_aware_model(tmp_path):
    etforge.generate("collective", dims=8, output=tmp_path / "own")
    files = [tmp_path / "own/system.json", tmp_path / "own/network.yml"]
    job = {"num_npus": 4, "engine": "astra-model"}
    aware = etforge.simulate("collective", system=files, congestion_aware=True, **job)
    bundled = etforge.simulate("collective", congestion_aware=True, **job)
    assert aware.step_time_ns == bundled.step_time_ns
    assert aware.step_time_ns > etforge.simulate("collective", system=files, **job).step_time_ns


def test_serve_takes_lengths_as_pairs_and_shares_as_numbers():
    result = etforge.serve(
        "llama-3.1-8b", rate=2.5, num_requests=50, input_tokens=range(100, 901), memory_fraction=0.5
    )
    flags = "--rate 2.5 --num_requests 50 --input_tokens 100..900 --memory_fraction 50% --json"
    printed = subprocess.check_output(["etforge", "serve", "llama-3.1-8b", *flags.split()])
    assert result.to_dict() == json.loads(printed)
    assert result.to_pandas()["p90"]["ttft_ns"] == result.ttft_ns.p90 > 0
    sizing = etforge.sweep("llama-3.1-8b", vary={"concurrency": [1, 8]}, slo={"tpot": "1s"})
    assert list(sizing.to_pandas()["concurrency"]) == [8, 1]
