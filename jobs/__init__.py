"""PCA of files, on this machine or a cluster: `fit`, `transform`, `reconstruct`."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jobs.driver.fitting import calibrate, fit, summarize
    from jobs.driver.sampling import sample
    from jobs.driver.scoring import impute, reconstruct, transform

__all__ = ["calibrate", "fit", "impute", "reconstruct", "sample", "summarize", "transform"]
_HOMES = {"calibrate": "fitting", "fit": "fitting", "summarize": "fitting", "sample": "sampling"}


def __getattr__(name: str) -> Any:
    """Tasks import this package too, and must not pay for the launcher."""
    if name not in __all__:
        raise AttributeError(f"module 'jobs' has no attribute {name!r}")
    return getattr(import_module(f"jobs.driver.{_HOMES.get(name, 'scoring')}"), name)
