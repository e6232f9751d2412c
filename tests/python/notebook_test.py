"""Runs the example notebook, and the Python that the manual shows, without Jupyter."""

import json
import re
from pathlib import Path

import pytest

import etforge

SOURCE = Path(__file__).resolve().parents[2]

pytestmark = pytest.mark.filterwarnings("error::etforge.InputWarning")


def code_cells():
    notebook = json.loads((SOURCE / "examples/sizing.ipynb").read_text(encoding="utf-8"))
    return [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]


def test_the_notebook_stores_no_output():
    assert not any(cell["outputs"] or cell["execution_count"] for cell in code_cells())


def test_the_notebook_finds_a_deployment_that_meets_its_objectives():
    names = {}
    for cell in code_cells():
        exec("".join(cell["source"]), names)
    assert names["batches"].sort_values("micro_batch")["ms_per_token"].is_monotonic_increasing
    assert names["machines"] > 1
    assert names["served"].ttft_ns.p90 <= 500e6
    assert names["served"].tpot_ns.p90 <= 30e6


@pytest.mark.parametrize("page", ["python.md", "serving.md"])
def test_the_python_of_the_manual_runs(page):
    text = (SOURCE / "docs" / page).read_text(encoding="utf-8")
    blocks = re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    assert blocks
    exec("".join(blocks), {"etforge": etforge})
