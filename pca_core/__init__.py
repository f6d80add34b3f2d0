"""The mathematics and the file formats of mrpca. For files and clusters, see `jobs.fit`."""

from typing import TYPE_CHECKING, Any

from pca_core.analysis import diagnostics, results, selection
from pca_core.api import Model, fit, load, solve
from pca_core.base.errors import InputError, JobError, require_extra
from pca_core.base.notes import Note

if TYPE_CHECKING:
    from pca_core.estimator import PCA as PCA

__all__ = [
    "InputError",
    "JobError",
    "Model",
    "Note",
    "diagnostics",
    "fit",
    "load",
    "results",
    "selection",
    "solve",
]


def __getattr__(name: str) -> Any:
    """`PCA` needs scikit-learn, which takes longer to import than a small job takes to run."""
    if name != "PCA":
        raise AttributeError(f"module 'pca_core' has no attribute {name!r}")
    require_extra("sklearn", "pca_core.PCA", "sklearn")
    from pca_core.estimator import PCA

    return PCA
