"""Files of every released format must always open, and mean what docs/formats.md says."""

import base64
import io
import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import KernelPCA

import pca_core
from jobs.update import restore, update
from pca_core import InputError, results
from pca_core.stored import schema
from tests.commands import ROOT, csv_text, save
from tests.jobs.update.lake import assert_pca_up_to_signs
from tests.reference import assert_is_pca_of, em, famd, limits, svd_pca

V1, V2 = VERSIONS = [ROOT / f"tests/fixtures/format-{number}" for number in (1, 2)]
X = np.loadtxt(V1 / "rows.csv", delimiter=",", skiprows=1)
GAPPY = pd.read_csv(V2 / "gaps.csv")
V1_LIMITS = {
    "regular": (6.6562747679071625, 4.1599689408189535),
    "nystrom": (6.589716368092229, 4.550068355332562),
    "kernel": (np.inf, 1.269192420527029),
}
each_version = pytest.mark.parametrize("folder", VERSIONS, ids=lambda path: path.name)


def header_of(path):
    return json.loads(np.load(path)["header"].tobytes())


def test_a_regular_model_with_gaps_and_a_rotation():
    gappy = np.genfromtxt(V1 / "gaps.csv", delimiter=",", skip_header=1, usecols=range(4))
    filled = np.where(np.isnan(gappy), np.nanmean(gappy, axis=0), gappy)
    model = pca_core.load(V1 / "regular.npz")
    assert_is_pca_of(model, filled)
    assert model.skipped_columns == {"label": "text"}
    assert model.missing == {
        name: n for name, n in zip("abcd", np.isnan(gappy).sum(axis=0), strict=True) if n
    }
    assert_is_pca_of(pca_core.solve(model, scale=False), filled, scale=False)

    # Varimax in a plane: no angle gives the normalised loadings a larger variance of squares.
    eigenvalues, components, _ = svd_pca(filled)
    A = components[:2].T * np.sqrt(eigenvalues[:2])
    turns = [[[np.cos(t), -np.sin(t)], [np.sin(t), np.cos(t)]] for t in np.linspace(0, np.pi / 2, 2000)]

    def simplicity(L):
        return (L**2 / (L**2).sum(axis=-1, keepdims=True)).var(axis=-2).sum(axis=-1)

    assert simplicity(model.loadings) == pytest.approx(simplicity(A @ turns).max(), abs=1e-6)
    correlations = np.corrcoef(filled.T, model.transform(gappy).T)[:4, 4:]
    np.testing.assert_allclose(model.loadings, correlations, atol=1e-10)


def test_version_1_keeps_its_limits_and_its_states_missing(tmp_path):
    """The figures are those that 0.1.0 gives for these files."""
    for name, expected in V1_LIMITS.items():
        np.testing.assert_allclose(limits(pca_core.load(V1 / f"{name}.npz"), 0.05), expected, rtol=1e-9)
    state = shutil.copytree(V1 / "state", tmp_path / "state")
    update(state, save(tmp_path / "dt=2027-01-04/new.csv", csv_text(X[:5] * 1.01)))
    assert pca_core.load(state / "current.npz").gap_rule == "mean"


def test_the_rules_for_gaps_of_version_2():
    numbers = GAPPY.drop(columns="label")
    covariance = em(numbers.to_numpy())[1]
    for name, R in (
        ("regular", numbers.corr()),
        ("em", covariance / np.outer(*[covariance.diagonal() ** 0.5] * 2)),
    ):
        model = pca_core.load(V2 / f"{name}.npz")
        for each in (model, pca_core.solve(model)):
            np.testing.assert_allclose(each.eigenvalues, np.linalg.eigvalsh(R)[::-1].clip(0), atol=1e-7)
        np.testing.assert_allclose(model.transform(GAPPY), model.transform(model.impute(GAPPY)), atol=1e-9)


def test_categories_and_groups_of_version_2():
    filled, model = GAPPY.fillna(GAPPY.mean(numeric_only=True)), pca_core.load(V2 / "mixed.npz")
    values, scores, _ = famd(filled.drop(columns="d"), ["label"])
    np.testing.assert_allclose(pca_core.solve(model).eigenvalues, values)
    np.testing.assert_allclose(model.transform(GAPPY).abs(), np.abs(scores[:, :2]), atol=1e-9)
    assert list(results.describe(model)["supplementary"]) == ["d"]
    model = pca_core.load(V2 / "groups.npz")
    found = model.transform(GAPPY, outliers=True)
    for key, rows in GAPPY.set_index("label").groupby("label"):
        expected = svd_pca(rows.fillna(rows.mean()).to_numpy())[2][:, :2]
        np.testing.assert_allclose(
            found[GAPPY.label == key][["PC1", "PC2"]].abs(), np.abs(expected), atol=1e-9
        )
        assert model.group(key).outlier_limits().basis == "sample"


def test_the_other_models_of_version_2():
    model, logged = pca_core.load(V2 / "calibrated.npz"), np.column_stack([X[:, :3], np.log(X[:, 3])])
    assert_is_pca_of(model, logged[X[:, 1] > 8])
    assert model.outlier_limits().basis == "calibration"
    assert 0 < model.transform(X, outliers=True, alpha=0.25)[:, -1].mean() <= 0.25  # they are its own rows
    assert_is_pca_of(pca_core.solve(V2 / "few-rows.npz"), np.tile(X[:3], 260))
    rough = pca_core.load(V2 / "sign.npz")
    assert (rough.method["sketch"], rough.total_variance) == ("sign", pytest.approx(4))
    np.testing.assert_allclose(
        rough.transform(X), (X - X.mean(axis=0)) / X.std(axis=0, ddof=1) @ rough.components.T
    )
    np.testing.assert_allclose(pca_core.solve(rough).transform(X), rough.transform(X))


@each_version
def test_a_nystrom_model(folder):
    model, (eigenvalues, _, scores) = pca_core.load(folder / "nystrom.npz"), svd_pca(X)
    assert model.method["sketch"] == "nystrom"
    for each in (model, pca_core.solve(model)):
        np.testing.assert_allclose(each.eigenvalues[:2], eigenvalues[:2], rtol=1e-8)
        np.testing.assert_allclose(each.transform(X), scores[:, :2], atol=1e-7)


@each_version
def test_a_kernel_model(folder):
    model = pca_core.load(folder / "kernel.npz")
    reference = KernelPCA(2, kernel="rbf", gamma=0.2)
    scores = reference.fit_transform((X - X.mean(axis=0)) / X.std(axis=0, ddof=1))
    for each in (model, pca_core.solve(model)):
        np.testing.assert_allclose(each.eigenvalues[:2], reference.eigenvalues_ / (len(X) - 1), rtol=1e-8)
        np.testing.assert_allclose(np.abs(each.transform(X)), np.abs(scores), atol=1e-7)


@each_version
def test_a_summary(folder):
    assert_is_pca_of(pca_core.solve(folder / "summary"), X, scale=False)


@each_version
def test_a_summary_without_mrpca(folder):
    number, text = (folder / "summary").read_text().split(":")
    arrays = np.load(io.BytesIO(base64.b64decode(text)), allow_pickle=False)
    moments = json.loads(arrays["header"].tobytes())["value"]["fields"]["summary"]["fields"]
    n, origin, e = moments["n"], arrays[moments["origin"]["array"]], arrays[moments["e"]["array"]]
    U, upper = np.empty((4, 4)), np.triu_indices(moments["U"]["size"])
    U[upper] = U.T[upper] = arrays[moments["U"]["triangle"]]
    assert (number, n, moments["columns"]) == ("0", len(X), list("abcd"))
    np.testing.assert_allclose(origin + e / n, X.mean(axis=0))
    np.testing.assert_allclose((U - np.outer(e, e) / n) / (n - 1), np.cov(X.T))


@each_version
def test_a_state_goes_on_from_where_it_was(tmp_path, folder):
    state = shutil.copytree(folder / "state", tmp_path / "state")
    assert_pca_up_to_signs(pca_core.load(state / "current.npz"), X)
    restore(state, 2)
    assert_pca_up_to_signs(pca_core.load(state / "current.npz"), X[:16])

    new = X[:5] * 1.01
    run = update(state, save(tmp_path / "dt=2027-01-04/new.csv", csv_text(new)))
    model = pca_core.load(state / "current.npz")
    assert (run.model, model.n_components) == (4, 2)
    assert_pca_up_to_signs(model, np.vstack([X, new]))


def test_a_newer_version_is_refused_by_name(tmp_path):
    header = json.dumps(header_of(V1 / "regular.npz") | {"version": 99}).encode()
    np.savez(tmp_path / "model.npz", header=np.frombuffer(header, np.uint8))
    with pytest.raises(InputError, match="format version 99"):
        pca_core.load(tmp_path / "model.npz")


def test_the_page_has_every_stored_type_and_field():
    rows = re.findall(r"^\| (`.*?) \| (.*)", (ROOT / "docs/formats.md").read_text(), re.MULTILINE)
    described = {tag: text for tags, text in rows for tag in re.findall("`(.*?)`", tags)}
    described["kernel model"] += described["model"]
    described["unscaled"] += described["scaling"]
    stored = [*((tag, fields) for tag, (_, fields) in schema.TYPES.items()), *schema.STATE.items()]
    stored += [("kernel model", fields) for _, fields in schema.PROJECTIONS.values()]
    for tag, fields in [*stored, ("model", " ".join(schema.MODEL))]:
        assert [name for name in fields.split() if f"`{name}`" not in described[tag]] == []
