"""CMake lets a folder include only the folders that it links. This checks what it cannot."""

import graphlib
import re
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent


def includes_by_folder():
    included = {}
    for top in SOURCE.iterdir():
        if not (top / "CMakeLists.txt").exists():
            continue
        for file in [*top.rglob("*.h"), *top.rglob("*.cc")]:
            folder = str(file.parent.relative_to(SOURCE))
            others = re.findall(r'#include "etforge/(.*)/', file.read_text())
            included.setdefault(folder, set()).update(set(others) - {folder})
    return included


def test_no_folders_include_each_other():
    included = includes_by_folder()
    assert "generator/values" in included["generator/vm"]
    graphlib.TopologicalSorter(included).prepare()  # A cycle raises an error that names it.
