"""Make the files in sample_data/. All of it is invented. Run: python -m scripts.sample_data"""

from __future__ import annotations

from pathlib import Path

import pyarrow as pa

from pca_core.tables.delimited.writer import to_csv
from scripts import datasets
from scripts.rings import rings

FOLDER = Path(__file__).parents[1] / "sample_data"


def tables() -> dict[str, pa.Table]:
    return {
        "customers.csv": pa.Table.from_batches(datasets.shop(500)),
        "paper.csv": pa.Table.from_batches(datasets.paper(500, 24)),
        "rings.csv": rings(),
    }


if __name__ == "__main__":
    for name, table in tables().items():
        (FOLDER / name).write_bytes(to_csv(table))
