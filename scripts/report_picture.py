"""Draw docs/images/report.png, the top of the demo's report: python -m scripts.report_picture"""

from __future__ import annotations

import tempfile
from pathlib import Path

import jobs
from pca_core import report
from scripts import browser

ROOT = Path(__file__).resolve().parents[1]
DATA, PICTURE = ROOT / "sample_data/customers.csv", ROOT / "docs/images/report.png"

if __name__ == "__main__":
    model = jobs.fit(DATA)
    with tempfile.TemporaryDirectory() as folder:
        report.write(model, page := Path(folder, "report.html"), jobs.sample(model, DATA))
        browser.visit(page, "--hide-scrollbars", "--window-size=1160,1220", f"--screenshot={PICTURE}")
