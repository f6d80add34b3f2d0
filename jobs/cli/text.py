"""A model as text for a terminal."""

from __future__ import annotations

from pca_core.model import Model


def overview(model: Model) -> str:
    """What `fit` prints: the variance table, the columns used and skipped, and the gaps."""
    shares = model.explained_variance_ratio
    lines = [f"{model.n_samples:,} rows; {model.method}", "component  eigenvalue   share  cumulative"]
    for i in range(min(model.n_components + 2, len(shares))):
        lines.append(
            f"PC{i + 1:<7}  {model.eigenvalues[i]:10.5g}  {shares[i]:6.1%}  {shares[: i + 1].sum():10.1%}"
        )
    lines += [f"Used: {model.columns[:20]}", f"Skipped: {model.skipped_columns}", f"Missing: {model.missing}"]
    return "\n".join([*lines, *model.notes])
