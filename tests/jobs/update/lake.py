"""An input folder that remembers the rows of its files, beside a state."""

import json
import os
import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import jobs
import pca_core
from jobs.update import update
from tests.commands import csv_text, save
from tests.reference import correlated, svd_pca

NAMES = list("abcd")


class Lake:
    def __init__(self, root, seed=0):
        self.data, self.state = root / "data", root / "state"
        self.rows = {}  # path under `data` -> its rows
        self._pool, self._used = correlated(20_000, len(NAMES), seed), 0

    def draw(self, n=20):
        """Rows that no file has had."""
        self._used += n
        return self._pool[self._used - n : self._used].copy()

    def write(self, name, X=None):
        X = self.rows[name] = self.draw() if X is None else X
        path = save(self.data / name, csv_text(X))
        if name.endswith(".parquet"):
            pq.write_table(pa.table(list(X.T), NAMES), path)
        return X

    def remove(self, name):
        (self.data / name).unlink()
        return self.rows.pop(name)

    def rename(self, old, new):
        os.renames(self.data / old, self.data / new)
        self.rows[new] = self.rows.pop(old)

    def update(self, **options):
        return update(self.state, self.data, **options)

    def relative(self, uris):
        return [os.path.relpath(uri, self.data) for uri in uris]

    @property
    def model(self):
        return pca_core.load(self.state / "current.npz")

    @property
    def log(self):
        return [json.loads(line) for line in (self.state / "log.jsonl").read_text().splitlines()]

    def snapshot(self):
        """Every byte of the state but its log."""
        paths = (path for path in self.state.rglob("*") if path.is_file() and path.name != "log.jsonl")
        return {path: path.read_bytes() for path in paths}

    def copy_state(self, target):
        return shutil.copytree(self.state, target)

    def check(self, *expired, **options):
        """The model is the PCA of the files' rows and of `expired`; without those, it is also a fresh fit."""
        assert_pca_up_to_signs(self.model, np.vstack([*self.rows.values(), *expired]))
        if not expired:
            self.check_against_fit(**options)

    def check_against_fit(self, **options):
        assert_same_up_to_signs(self.model, jobs.fit(self.data, **options))


def assert_pca_up_to_signs(model, X):
    eigenvalues, components, _ = svd_pca(X)
    assert model.n_samples == len(X)
    np.testing.assert_allclose(model.eigenvalues, eigenvalues, rtol=0, atol=1e-10)
    np.testing.assert_allclose(model.mean, X.mean(axis=0), rtol=0, atol=1e-10)
    _assert_parallel(model.components, components[: model.n_components])


def assert_same_up_to_signs(ours, theirs):
    for name in ("n_samples", "columns", "skipped_columns", "missing", "n_components", "notes"):
        assert getattr(ours, name) == getattr(theirs, name), name
    for name in ("census", "recipe", "analysis", "summarizer"):
        assert getattr(ours.digest, name) == getattr(theirs.digest, name), name
    for name in ("eigenvalues", "mean", "scale"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-12, atol=1e-10)
    _assert_parallel(ours.components, theirs.components)


def _assert_parallel(A, B):
    np.testing.assert_allclose(A * np.sign(np.sum(A * B, axis=1))[:, None], B, rtol=0, atol=1e-10)
