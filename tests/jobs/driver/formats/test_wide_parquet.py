import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import jobs
from pca_core import InputError
from pca_core.tables.parquet import layout as parquet
from tests.reference import svd_pca

X = np.random.default_rng(0).normal(size=(600, 5)) @ np.random.default_rng(1).normal(size=(5, 1100))


@pytest.mark.parametrize("wide", [2000, parquet.WIDE_COLUMNS])
def test_slabs_of_columns_give_what_batches_do(tmp_path, monkeypatch, wide):
    monkeypatch.setattr(parquet, "WIDE_COLUMNS", wide)
    frame, path = pd.DataFrame(X).add_prefix("c").assign(id=range(600)), tmp_path / "rows.parquet"
    frame.to_parquet(path, row_group_size=350)
    model = jobs.fit(path, exclude="id", mode="randomized", components=3)
    eigenvalues, _, expected = svd_pca(X)
    assert_allclose(model.eigenvalues[:5], eigenvalues[:5])

    frame.iloc[:, ::-1].to_parquet(path, row_group_size=350)
    jobs.transform(model, path, tmp_path / "out.csv", keep="id")
    scores = pd.read_csv(tmp_path / "out.csv")
    assert list(scores.pop("id")) == list(range(600))
    assert_allclose(scores, expected[:, :3], atol=1e-6)

    frame.loc[599, "c1000"] = np.inf
    frame.to_parquet(path, row_group_size=350)
    with pytest.raises(InputError, match="row 600, column 'c1000'"):
        jobs.transform(model, path, tmp_path / "other.csv")
