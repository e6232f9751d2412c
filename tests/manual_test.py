"""Holds the manual to its length, and its links, flags, codes and keys to the source.

Its `console` blocks are tested as transcripts.
"""

import json
import re
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parent.parent
README = SOURCE / "README.md"
PAGES = [README, *sorted(SOURCE.glob("docs/*.md"))]
OTHER_PROGRAMS = ["chakra_converter", "chakra_trace_link", "et_generator", "timeline_visualizer"]
# Those of CMake, pip, ASTRA-sim and STAGE.
FOREIGN_FLAGS = {
    "--build",
    "--config",
    "--install",
    "--logical-topology-configuration",
    "--network-configuration",
    "--no-build-isolation",
    "--no-deps",
    "--parallel",
    "--pp",
    "--prefix",
    "--tp",
}


def read(file):
    return file.read_text(encoding="utf-8")


def prose(page):
    return re.sub(r"^```.*?^```", "", read(page), flags=re.DOTALL | re.MULTILINE)


def run(*command):
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False)


def groups():
    """The pages under each heading of the README's list."""
    sections = read(README).split("\n## Manual\n")[1].split("\n### ")[1:]
    return {
        section.split("\n")[0]: {SOURCE / page for page in re.findall(r"\((docs/.*?)\)", section)}
        for section in sections
    }


def words(pages):
    return sum(len(read(page).split()) for page in pages)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def first_column(title):
    """What the manual's tables whose first column has this title name in it."""
    names = []
    for page in PAGES:
        for rows in re.findall(rf"^\| {title} \|.*\n.*\n((?:\|.*\n)+)", prose(page), re.MULTILINE):
            for row in rows.splitlines():
                names += re.findall(r"`(.*?)`", row.split("|")[1])
    assert names
    return names


def source_files():
    tops = [top for top in SOURCE.iterdir() if (top / "CMakeLists.txt").exists()]
    suffixes = {".cc", ".h", ".js", ".proto", ".py", ".transcript", ".workload", ".yml"}
    for top in {*tops, SOURCE / "workloads"}:
        for file in top.rglob("*"):
            # What earlier releases stored is never edited.
            if file.suffix in suffixes and SOURCE / "tests/stored" not in file.parents:
                yield file, file.read_text(encoding="utf-8", errors="replace")


def test_every_page_is_in_one_group():
    assert list(groups()) == ["Guides", "Reference", "Development"]
    assert sorted(page for pages in groups().values() for page in pages) == PAGES[1:]


def test_the_manual_is_short():
    assert words(groups()["Guides"]) <= 8_000
    assert words(PAGES) <= 25_000


@pytest.mark.parametrize("page", [*PAGES, SOURCE / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)(.*?)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert not broken


def test_pages_that_the_source_names_exist():
    assert not [
        (file, page)
        for file, text in source_files()
        for page in re.findall(r"\bdocs/[\w-]+\.md", text)
        if not (SOURCE / page).exists()
    ]


def test_flags_exist():
    commands = re.findall(r"^  (\w+)  ", run("etforge", "--help").stdout, re.MULTILINE)
    helps = [run("etforge", command, "--help").stdout for command in commands]
    helps += [run(program, "--help").stdout for program in OTHER_PROGRAMS]
    flag = re.compile(r"(?<![\w-])--[a-z][\w-]*")
    named = {name for page in PAGES for name in flag.findall(read(page))}
    assert "--num_npus" in named
    assert named - FOREIGN_FLAGS - set(flag.findall("".join(helps))) == set()


def test_the_codes_are_those_of_the_source():
    text = read(SOURCE / "docs/diagnostics.md").split("\n## Codes\n")[1].split("\n## ")[0]
    codes = re.findall(r'"([a-z-]+)";', read(SOURCE / "base/codes.h"))
    assert set(re.findall(r"`([a-z-]+)`", text)) == set(codes)


def test_the_limits_are_those_of_the_source():
    limits = dict(re.findall(r"uint64_t (max_\w+) = (.*?);", read(SOURCE / "base/limits.h")))
    rows = re.findall(r"^\| `--(\w+)` \| (.*?) \|", read(SOURCE / "docs/diagnostics.md"), re.M)
    assert {name for name, _ in rows} == set(limits)
    for name, shown in rows:
        if name == "max_memory":  # The machine decides it.
            continue
        number, _, shift = re.sub("['U]", "", limits[name]).partition("<<")
        default = int(number) << int(shift or 0)
        assert shown in (f"{default:,}", f"{default / 2**20:g} MiB"), name


def test_parameters_exist():
    listed = json.loads(run("etforge", "list", "transformer", "--json").stdout)["parameters"]
    assert not set(first_column("Parameter")) - {parameter["name"] for parameter in listed}


@pytest.mark.parametrize("setting", first_column("System key, with an example"))
def test_system_keys_take_their_examples(setting):
    done = run("etforge", "stats", "collective", "--set", f"system.{setting}")
    assert done.returncode == 0, done.stderr


def test_the_fabric_keys_are_those_of_the_source():
    refusal = run("etforge", "stats", "collective", "--set", "system.fabric.unknown=1").stderr
    keys = set(re.split(", | or ", refusal.split("choose from ")[1].strip()))
    # `topology` holds the text of a topology file, which only a manifest sets.
    assert set(first_column("Fabric key")) == keys - {"topology"}


def test_names_with_underscores_are_in_the_source():
    """These are JSON keys, parameters and functions, which are too many to try one by one."""
    known = {"completion_tokens", "size_bytes"}  # The source spells neither out.
    for file, text in source_files():
        if file != Path(__file__).resolve():
            known.update(re.findall(r"\w+", text))
    named = {name for page in PAGES for name in re.findall(r"`([a-z]+_\w+)`", prose(page))}
    assert "step_time_ns" in named
    assert named - known == set()
