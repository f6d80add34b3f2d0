"""The mathematics and the file formats of mrpca. For files and clusters, see `jobs.fit`."""

from pca_core.analysis import diagnostics, results, selection
from pca_core.api import Model, fit, load, solve
from pca_core.base.errors import InputError, JobError
from pca_core.base.notes import Note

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
