"""What `etforge list` prints, for every bundled name."""

import json
import re
import subprocess
from pathlib import Path

WORKLOADS = Path(__file__).resolve().parents[2] / "workloads"


def listed(*words):
    return subprocess.check_output(["etforge", "list", *words], text=True)


def values(*words):
    return json.loads(listed(*words, "--json"))


def names(*sections):
    everything = values()
    return [each["name"] for section in sections for each in everything[section]]


def files_in(folder):
    files = (WORKLOADS / folder).rglob("*.workload")
    return sorted(str(file.relative_to(WORKLOADS).with_suffix("")) for file in files)


def test_everything_fits_in_100_columns():
    every_name = files_in("") + names("systems", "devices", "stacks", "fabrics")
    assert len(every_name) > 100
    for words in [[], ["lib"], ["examples"], ["builtins"], *([name] for name in every_name)]:
        assert [line for line in listed(*words).splitlines() if len(line) > 100] == [], words


def test_wrapping_loses_no_word():
    for name in ["transformer", "mlperf-dlrm-dcnv2", "lib/operators"]:
        text, said = " ".join(listed(name).split()), values(name)
        shown = said["functions"] if name.startswith("lib/") else said["parameters"]
        for each in [said, *shown]:
            assert " ".join(each["description"].split()) in text


def test_a_wrapped_stack_is_still_the_same_stack(tmp_path):
    def simulated(stack):
        command = ["etforge", "simulate", "gpt2", "--num_npus", "2", "--set", "layers=1"]
        command += ["--system", "dgx-b200", "--stack", stack, "--json"]
        return json.loads(subprocess.check_output(command, cwd=tmp_path))["step_time_ns"]

    for name in names("stacks"):
        (tmp_path / "copy.yml").write_text(listed(name))
        assert simulated("copy.yml") == simulated(name), name


def test_the_examples_and_the_library_are_all_there():
    for section, folder in [("examples", "examples"), ("library", "lib")]:
        assert sorted(names(section)) == files_in(folder)
        assert values(folder)[section] == values(folder + "/")[section] == values()[section]


def test_each_public_function_of_the_library_is_shown():
    for name in files_in("lib"):
        source = (WORKLOADS / f"{name}.workload").read_text()
        public = re.findall(r"^fn ([a-zA-Z]\w*)", source, re.M)
        assert [function["name"] for function in values(name)["functions"]] == public
        assert re.findall(r"^  (\w+)\(", listed(name), re.M) == public
