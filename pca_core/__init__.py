"""The mathematics and the file formats of mrpca. For files and clusters, see `jobs.fit`."""

from pca_core.api import fit, load, solve
from pca_core.base.errors import InputError, JobError
from pca_core.model import Model

__all__ = ["InputError", "JobError", "Model", "fit", "load", "solve"]
