"""The example notebook runs in a real kernel, and shows what it says."""

import nbformat
from nbclient import NotebookClient

from tests.commands import ROOT


def test_the_tour_runs(monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(ROOT / "docs" / "tour.ipynb", as_version=4)
    NotebookClient(notebook, timeout=120, resources={"metadata": {"path": ROOT / "docs"}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    shown = [output.get("data", {}) for output in outputs]
    assert sum("image/png" in data for data in shown) == 2
    assert any("<caption>Loadings" in data.get("text/html", "") for data in shown)
    rows, *_, difference = outputs[-1]["text"].split()
    assert int(rows) > 400
    assert float(difference) < 1e-9
