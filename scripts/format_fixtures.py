"""Write tests/fixtures/format-N: small files of the current format version, and the rows behind them.

python -m scripts.format_fixtures

Run it once for each new version. A released version's files are never made again: later code must open them.
"""

from __future__ import annotations

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet

import jobs
import pca_core
from jobs.update import update
from jobs.update.folder import CODEC
from jobs.update.state import Part
from pca_core.base import codec
from pca_core.stored import files

TARGET = Path(__file__).parents[1] / "tests" / "fixtures" / f"format-{codec.VERSION}"
NAMES = ["a", "b", "c", "d"]


def main() -> None:
    shutil.rmtree(TARGET, ignore_errors=True)
    TARGET.mkdir(parents=True)
    rng = np.random.default_rng(0)
    X = np.round(rng.normal(size=(24, 4)) @ rng.normal(size=(4, 4)) + [0, 10, -5, 100], 2)
    table = pa.table(list(X.T), NAMES)
    csv.write_csv(table, rows := TARGET / "rows.csv")
    gappy = pa.table([pa.array(x, mask=rng.random(len(x)) < 0.1) for x in X.T], NAMES)
    csv.write_csv(gappy.append_column("label", pa.array(["up", "down"] * 12)), gaps := TARGET / "gaps.csv")

    jobs.fit(gaps, components=2, rotate="varimax").save(TARGET / "regular.npz")
    jobs.fit(rows, components=2, mode="randomized", sketch="nystrom").save(TARGET / "nystrom.npz")
    jobs.fit(rows, components=2, kernel="rbf", gamma=0.2).save(TARGET / "kernel.npz")
    jobs.fit(rows, components=2, sketch="sign").save(TARGET / "sign.npz")
    jobs.fit(gaps, components=2, missing="em").save(TARGET / "em.npz")
    jobs.fit(gaps, components=2, missing="mean", categorical="label", supplementary="d").save(
        TARGET / "mixed.npz"
    )
    jobs.fit(gaps, components=2, missing="mean", by="label").save(TARGET / "groups.npz")
    jobs.calibrate(jobs.fit(rows, components=2, log="d", where="b > 8"), rows).save(TARGET / "calibrated.npz")
    pca_core.fit(np.tile(X[:3], 260), components=2).save(TARGET / "few-rows.npz")
    summary = codec.tiles(files.encode(jobs.summarize(rows, scale=False)))
    (TARGET / "summary").write_bytes(b"".join(line + b"\n" for line in summary))
    write_state(table)


def write_state(table: pa.Table) -> None:
    """Three days of eight rows, of which the first has expired and is still counted."""
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch).resolve()
        for day, name in enumerate(["rows.csv", "rows.csv", "rows.parquet"]):
            (folder := data / f"dt=2027-01-0{day + 1}").mkdir()
            write = csv.write_csv if name.endswith(".csv") else parquet.write_table
            write(table.slice(8 * day, 8), folder / name)
            if day == 2:
                shutil.rmtree(data / "dt=2027-01-01")
            update(TARGET / "state", data, keep_deleted=True, components=2, keep_models=2)

    def anonymous(part: Part) -> Part:
        """As if made in /data, at time 0."""
        stamps = (
            replace(stamp, uri=stamp.uri.replace(str(data), "/data"), modified_ns=0, changed_ns=0)
            for stamp in part.files
        )
        return replace(part, name=part.name.replace(str(data), "/data"), files=tuple(stamps))

    manifest, log = TARGET / "state" / "state.npz", TARGET / "state" / "log.jsonl"
    state = CODEC.decode(manifest.read_bytes())
    present, vanished = (tuple(map(anonymous, parts)) for parts in (state.present, state.vanished))
    manifest.write_bytes(CODEC.encode(replace(state, present=present, vanished=vanished)))
    (TARGET / "state" / "layouts.npz").unlink()
    log.write_text(log.read_text().replace(str(data), "/data"))


if __name__ == "__main__":
    main()
