import io
import json

import numpy as np
import pytest

import pca_core
from pca_core import InputError
from pca_core.base import codec
from pca_core.stored import files
from tests.commands import save
from tests.reference import S, assert_is_pca_of, correlated


def npz(**arrays):
    np.savez(out := io.BytesIO(), **arrays)
    return out.getvalue()


def header(**fields):
    return np.frombuffer(json.dumps({"format": "mrpca", "version": 1} | fields).encode(), np.uint8)


def test_a_saved_model_opens_with_numpy_alone_and_without_pickle(tmp_path):
    X = correlated(50, 4)
    pca_core.fit(X).save(tmp_path / "model.npz")
    assert_is_pca_of(pca_core.load(tmp_path / "model.npz"), X)
    with np.load(tmp_path / "model.npz", allow_pickle=False) as arrays:
        assert arrays["value.eigenvalues"].sum() == pytest.approx(4)
        assert arrays["value.digest.summary.U"].shape == (10,)


def test_tiles_are_small_lines_that_may_arrive_in_any_order():
    data = np.random.default_rng(0).bytes(5_000_000)
    tiles = list(codec.tiles(data))
    assert all(len(tile) < 3_000_000 and not set(b"\t\r\n") & set(tile) for tile in tiles)
    assert codec.untile(reversed(tiles)) == data


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"a,b\n1,2\n",
        npz(weights=np.ones(3)),
        npz(header=np.array([{"an": "object"}])),
        npz(header=header(value={"type": "os.system", "fields": {}})),
        npz(header=header(value={"type": "model", "fields": {}})),
        npz(header=header(value=[1, 2])),
    ],
    ids=range(7),
)
def test_a_foreign_file_is_refused_by_name(tmp_path, content):
    with pytest.raises(InputError, match="odd.npz.* not an mrpca model"):
        pca_core.load(save(tmp_path / "odd.npz", content))


def test_a_newer_format_says_to_upgrade(tmp_path):
    with pytest.raises(InputError, match="version 3.*upgrade"):
        pca_core.load(save(tmp_path / "a.npz", npz(header=header(version=3))))


def test_damage_is_refused_or_harmless():
    model = pca_core.fit(S)
    data, rng = files.encode(model), np.random.default_rng(0)
    refused = 0
    for place in rng.integers(len(data), size=300):
        for damaged in (data[:place], data[:place] + bytes([data[place] ^ 0x10]) + data[place + 1 :]):
            try:
                assert files.encode(files.value_of(codec.Archive(damaged))) == data
            except InputError:
                refused += 1
    assert refused > 400
