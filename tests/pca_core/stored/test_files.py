import pickle
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import pca_core
from pca_core import InputError
from pca_core.stored import files
from tests.reference import assert_is_pca_of, correlated

X = correlated(300, 40)


def test_a_summary_is_read_only_when_it_is_needed(tmp_path):
    (model := pca_core.fit(X)).save(tmp_path / "whole.npz")
    with zipfile.ZipFile(tmp_path / "whole.npz") as whole, zipfile.ZipFile(tmp_path / "m.npz", "w") as part:
        for name in whole.namelist():
            if ".summary." not in name:
                part.writestr(name, whole.read(name))
    assert_array_equal(
        pca_core.load(tmp_path / "m.npz").transform(X, outliers=True), model.transform(X, outliers=True)
    )
    with pytest.raises(InputError, match="m.npz is damaged"):
        pca_core.solve(tmp_path / "m.npz")


@pytest.mark.parametrize("whole_bytes", [0, files.WHOLE_BYTES])
def test_an_open_model_outlives_its_file(tmp_path, monkeypatch, whole_bytes):
    monkeypatch.setattr(files, "WHOLE_BYTES", whole_bytes)
    pca_core.fit(X).save(path := tmp_path / "m.npz")
    model, copy = pca_core.load(path), pickle.loads(pickle.dumps(pca_core.load(path)))
    pca_core.fit(np.square(X)).save(path)
    for each in (model, copy):
        assert_is_pca_of(pca_core.solve(each, scale=False), X, scale=False)
