"""Every feature with every other, and with each mode, format, runner, update, solve and export.

A pair gives the answer of pandas and NumPy, or else the one-line refusal that REFUSED lists.
"""

from itertools import combinations

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from deltalake import write_deltalake
from numpy.testing import assert_allclose
from pyarrow import feather, orc

import jobs
import pca_core
from jobs.update import update
from pca_core import InputError
from tests.reference import holed, mixed

FEATURES = {
    "where": {"where": "x1 > -4"},
    "log": {"log": "x2"},
    "categorical": {"categorical": "x4"},
    "by": {"by": "x5"},
    "weights": {"weights": "x6"},
    "gaps": {},
}
MODES = {
    "randomized": {"mode": "randomized"},
    "kernel": {"kernel": "linear"},
    "em": {"missing": "em"},
    "sign": {"sketch": "sign", "components": 2},
}
REFUSED = {
    *((feature, mode) for feature in ("categorical", "by") for mode in MODES),
    ("weights", "sign"),
    ("by", "update"),
    ("where", "a.libsvm"),
}


def as_libsvm(frame, path):
    cells = (" ".join(f"{j}:{x!r}" for j, x in enumerate(row, 1) if x) for row in frame.to_numpy().tolist())
    path.write_text("".join(f"0 {line}\n" for line in cells))


def as_arff(frame, path):
    head = "".join(f"@attribute {name} numeric\n" for name in frame)
    path.write_text(f"@relation r\n{head}@data\n" + frame.to_csv(index=False, header=False, na_rep="?"))


FORMATS = {
    "a.csv": lambda frame, path: frame.to_csv(path, index=False),
    "a.tsv.gz": lambda frame, path: frame.to_csv(path, index=False, sep="\t"),
    "a.parquet": lambda frame, path: frame.to_parquet(path, row_group_size=50),
    "a.orc": lambda frame, path: orc.write_table(pa.table(frame), path),
    "a.arrow": lambda frame, path: feather.write_feather(frame, path),
    "a.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "a.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "a.npy": lambda frame, path: np.save(path, frame.to_numpy(float)),
    "a.libsvm": as_libsvm,
    "a.arff": as_arff,
    "delta": lambda frame, path: write_deltalake(path, frame, partition_by="x5"),
}


class Case:
    def __init__(self, *features):
        rows, rng = mixed(160, seed=len(features)), np.random.default_rng(0)
        numbers = rows[["a", "b", "c"]].to_numpy().round(6)
        numbers[:, 1:] = holed(numbers[:, 1:], 0.08 * ("gaps" in features))
        columns = [*numbers.T, rows["size"], rows.open + 1, rng.integers(1, 4, len(rows))]
        self.frame = pd.DataFrame({f"x{j}": column for j, column in enumerate(columns, 1)})
        self.features, self.options = features, {"columns": "x1,x2,x3"}
        for feature in features:
            self.options |= FEATURES[feature]

    def expected(self, fill):
        """Group -> eigenvalues."""
        rows = self.frame.query("x1 > -4") if "where" in self.features else self.frame
        rows = rows.assign(x2=np.log(rows.x2)) if "log" in self.features else rows
        rows = rows.loc[rows.index.repeat(rows.x6)] if "weights" in self.features else rows
        groups = rows.groupby("x5") if "by" in self.features else [(None, rows)]
        return {key: self._eigenvalues(own.reset_index(), fill) for key, own in groups}

    def _eigenvalues(self, rows, fill):
        numbers = rows[["x1", "x2", "x3"]]
        numbers = numbers.fillna(numbers.mean()) if fill else numbers
        R = numbers.corr().to_numpy()
        if "categorical" in self.features:
            levels = pd.get_dummies(rows.x4) * 1.0
            levels /= np.sqrt(levels.mean() * len(rows) / (len(rows) - 1))
            cross = (numbers / numbers.std()).join(levels).cov().to_numpy()[3:]
            R = np.block([[R, cross[:, :3].T], [cross]])
        return np.linalg.eigvalsh(R)[::-1]

    def check(self, model, fill=False):
        for key, values in self.expected(fill).items():
            found = (model if key is None else model.group(key)).eigenvalues
            assert len(found) >= 3
            assert_allclose(found, values[: len(found)], atol=1e-8)

    def saved(self, folder, name="a.csv", rows=slice(None)):
        folder.mkdir(exist_ok=True)
        FORMATS[name](self.frame[rows], folder / name)
        return folder / name

    def check_scores(self, model, data, out, **how):
        """Those of the files are those of the frame, which other tests hold against an SVD."""
        jobs.transform(model, data, out, **how)
        assert_allclose(pd.read_csv(out), model.transform(self.frame), atol=1e-8)


@pytest.fixture(params=FEATURES)
def case(request):
    return Case(request.param)


def refused(flag, call):
    with pytest.raises(InputError, match=flag) as caught:
        call()
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("pair", list(combinations(FEATURES, 2)), ids="+".join)
def test_with_each_other(pair, tmp_path):
    case = Case(*pair)
    case.check(pca_core.fit(case.frame, **case.options))
    case.check(jobs.fit(case.saved(tmp_path), split_size=900, **case.options))


@pytest.mark.parametrize("mode", MODES)
def test_with_each_mode(case, mode, tmp_path):
    def fit():
        return jobs.fit(case.saved(tmp_path), **case.options, **MODES[mode])

    (feature,) = case.features
    if (feature, mode) in REFUSED:
        refused(f"--{feature}", fit)
    elif mode == "sign" or (feature, mode) == ("gaps", "em"):  # neither is that matrix's eigenvalues
        assert_allclose(fit().total_variance, 3)
    else:
        case.check(fit(), fill=True)


@pytest.mark.parametrize("name", FORMATS)
def test_with_each_format(case, name, tmp_path):
    data = case.saved(tmp_path, name)
    if (*case.features, name) in REFUSED:
        refused(f"--{case.features[0]}", lambda: jobs.fit(data, **case.options))
        return
    case.check(model := jobs.fit(data, **case.options))
    if name != "delta":  # whose partitions put the rows in another order
        case.check_scores(model, data, tmp_path / "scores.csv")


@pytest.mark.parametrize(
    "runner",
    [
        "inline",
        "local",
        pytest.param("spark", marks=pytest.mark.spark),
        pytest.param("hadoop", marks=pytest.mark.hadoop),
    ],
)
def test_all_together_on_each_runner(runner, tmp_path, request):
    if runner == "spark":
        request.getfixturevalue("spark")
    case = Case(*FEATURES)
    case.check(
        model := jobs.fit(data := case.saved(tmp_path), runner=runner, split_size=4000, **case.options)
    )
    case.check_scores(model, data, tmp_path / "scores.csv", runner=runner)


def test_with_update(case, tmp_path):
    def night(name, rows):
        case.saved(tmp_path / "in", name, rows)
        update(tmp_path / "state", tmp_path / "in", **case.options)

    if (*case.features, "update") in REFUSED:
        refused(f"--{case.features[0]}", lambda: night("a.csv", slice(70)))
        return
    night("a.csv", slice(70))
    night("a.parquet", slice(70, None))
    case.check(pca_core.load(tmp_path / "state" / "current.npz"))


def test_with_solve(case, tmp_path):
    for name, rows in ("a.csv", slice(70)), ("a.parquet", slice(70, None)):
        jobs.fit(case.saved(tmp_path, name, rows), **case.options).save(tmp_path / f"{name}.npz")
    case.check(pca_core.solve(tmp_path / "a.csv.npz", tmp_path / "a.parquet.npz", components=1))
    if case.features != ("gaps",):
        other = pca_core.fit(case.frame, columns="x1,x2,x3")
        refused(f"--{case.features[0]}", lambda: pca_core.solve(tmp_path / "a.csv.npz", other))


def test_with_export(case):
    """A row with a gap may get null."""
    model, rows = pca_core.fit(case.frame, **case.options), case.frame
    with duckdb.connect() as database:
        database.register("t", pa.table(rows))
        found = database.sql(model.export(to="sql", table="t")).df().filter(like="PC").astype(float)
    whole = rows.notna().all(axis=1)
    assert_allclose(found[whole], model.transform(rows)[whole], atol=1e-9)
    assert found[~whole].isna().all(axis=None)
