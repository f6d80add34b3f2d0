"""Answers that owe nothing to mrpca, and small tables with known ones."""

import numpy as np

S = np.array([[0, 1, 2], [3, 4, 5], [6, 7, 8], [9, 0, 1]], dtype=float)
S_EIGENVALUES = [20, 15, 0]
T = np.array([[-1, -1], [-2, -1], [-3, -2], [1, 1], [2, 1], [3, 2]], dtype=float)
T_EIGENVALUES = [7.93954312, 0.06045688]


def correlated(n, p, seed=0):
    """Rows with distinct eigenvalues, and columns of different means and scales."""
    rng = np.random.default_rng(seed)
    mixed = rng.normal(size=(n, p)) / np.arange(1, p + 1) @ np.linalg.qr(rng.normal(size=(p, p)))[0]
    return mixed * rng.uniform(1, 20, p) + rng.uniform(-50, 50, p)


def svd_pca(X, scale=True, center=True):
    """Two-pass PCA: eigenvalues, components (largest entry positive) and scores."""
    Z = X - X.mean(axis=0)
    Z -= Z.mean(axis=0)
    deviations = Z.std(axis=0, ddof=1) if scale else 1
    Z = (Z if center else X) / deviations
    _, singular, V = np.linalg.svd(Z, full_matrices=False)
    V *= np.sign(V[np.arange(len(V)), np.abs(V).argmax(axis=1)])[:, None]
    return singular**2 / (len(X) - 1), V, Z @ V.T


def assert_is_pca_of(model, X, **analysis):
    eigenvalues, components, _ = svd_pca(X, **analysis)
    assert model.n_samples == len(X)
    ours = model.eigenvalues[: len(eigenvalues)]
    np.testing.assert_allclose(ours, eigenvalues, rtol=0, atol=1e-10 * eigenvalues[0])
    np.testing.assert_allclose(model.components, components[: model.n_components], rtol=0, atol=1e-8)


def limits(model, alpha=0.01):
    found = model.outlier_limits(alpha)
    return np.array([found.T2, found.Q])


def holed(X, share, seed=0):
    return np.where(np.random.default_rng(seed).random(X.shape) < share, np.nan, X)


def em(X):
    """The Gaussian maximum likelihood mean and covariance of rows with gaps, row by row."""
    gaps, scale = np.isnan(X), np.nanstd(X, axis=0)
    Z = X / scale
    mean, C = np.nanmean(Z, axis=0), np.eye(X.shape[1])
    while True:
        filled, doubt = Z.copy(), np.zeros_like(C)
        for row, g in zip(filled, gaps, strict=True):
            slopes = np.linalg.solve(C[~g][:, ~g], C[~g][:, g])
            row[g] = mean[g] + (row - mean)[~g] @ slopes
            doubt[np.ix_(g, g)] += C[g][:, g] - C[g][:, ~g] @ slopes
        before, mean, C = C, filled.mean(axis=0), np.cov(filled.T, ddof=0) + doubt / len(X)
        if np.abs(C - before).max() < 1e-10:
            return mean * scale, C * np.outer(scale, scale)


def mixed(n, seed=0):
    """Three numbers and three categories, all related."""
    import pandas as pd

    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(2, n))
    numbers = {"a": 5 * x + 2 * rng.normal(size=n), "b": x + y + 20, "c": y - x / 2 + rng.normal(size=n)}
    colour = np.array(["blue", "green", "red", "white"])[np.digitize(x + rng.normal(size=n) / 2, [-1, 0, 1])]
    size = np.digitize(y + rng.normal(size=n), [-0.5, 0.7]) * 5 + 2
    return pd.DataFrame(numbers | {"colour": colour, "size": size, "open": x + rng.normal(size=n) > 0})


def famd(frame, categories):
    """Factor analysis of mixed data, by an SVD: eigenvalues, scores, and the columns' names."""
    import pandas as pd

    numbers, n = frame.drop(columns=categories), len(frame)
    levels = (
        pd.get_dummies(
            frame[categories].astype(str).replace({"True": "true", "False": "false"}), prefix_sep="="
        )
        * 1.0
    )
    Z = np.hstack(
        [
            (numbers - numbers.mean()) / numbers.std(),
            (levels - levels.mean()) / np.sqrt(levels.mean() * n / (n - 1)),
        ]
    )
    U, singular, _ = np.linalg.svd(Z, full_matrices=False)
    return singular[: Z.shape[1] - len(categories)] ** 2 / (n - 1), U * singular, [*numbers, *levels]
