"""Runs clang-tidy on the C++ files that standard input names. scripts/lint calls it.

Most of a file's time goes to parsing the standard headers, so a target's files are read as one.
A target is skipped if it has passed before with the same text, flags and checks.
"""

import hashlib
import json
import os
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

TIDY = "clang-tidy-22"
BUILD = Path(".cache/lint")
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "etforge/lint"
# With its usual depth the analyser would take longer than the build and all other checks.
ANALYSER_OPTIONS = "mode=shallow,max-nodes=8000,c++-stdlib-inlining=false"


@dataclass
class Target:
    name: str
    compiler: str
    flags: list[str]
    files: list[Path] = field(default_factory=list)


def find_targets(wanted: set[Path]) -> list[Target]:
    """Returns the targets that have wanted files, the largest first."""
    targets: dict[str, Target] = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        file = Path(entry["file"])
        if file not in wanted:
            continue
        wanted.remove(file)
        words = shlex.split(entry["command"])
        output = words.index("-o")
        name = next(part for part in Path(words[output + 1]).parts if part.endswith(".dir"))
        targets.setdefault(name, Target(name, words[0], words[1:output])).files.append(file)
    return sorted(targets.values(), key=lambda t: -sum(file.stat().st_size for file in t.files))


def output_of(command: list[str | Path]) -> bytes:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def passes(target: Target) -> bool:
    # The analyser looks into included source files only if the main file has this name.
    source = BUILD / "unified" / target.name / "UnifiedSource.cc"
    source.parent.mkdir(parents=True, exist_ok=True)
    source.write_text("".join(f'#include "{file}"\n' for file in target.files))
    configs = (folder / ".clang-tidy" for folder in target.files[0].parents)
    config = next(filter(Path.exists, configs))
    shutil.copy(config, source.parent)

    key = hashlib.sha256(Path(__file__).read_bytes() + output_of([TIDY, "--version"]))
    key.update(Path(".clang-tidy").read_bytes() + config.read_bytes())
    key.update(output_of([target.compiler, *target.flags, "-E", "-P", "-C", source]))
    stamp = PASSED / key.hexdigest()
    if stamp.exists():
        return True

    # Warnings are the compiler's job.
    analyser = ["-Xclang", "-analyzer-config", "-Xclang", ANALYSER_OPTIONS]
    command = [TIDY, "--quiet", str(source), "--", *target.flags, "-w", *analyser]
    run = subprocess.run(command, capture_output=True, text=True)
    if run.returncode != 0:
        print(run.stdout + run.stderr, end="", flush=True)
        return False
    stamp.touch()
    return True


def main() -> int:
    PASSED.mkdir(parents=True, exist_ok=True)
    targets = find_targets({Path(line).absolute() for line in sys.stdin.read().splitlines()})
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(passes, targets))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
