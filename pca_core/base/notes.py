"""What a user must be told of a run that succeeded. The command prints it, and Python gets a warning."""

from __future__ import annotations

import sys
import traceback
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from pca_core.base.keywords import spelled

_listener: ContextVar[list[str] | None] = ContextVar("listener", default=None)


class Note(UserWarning):
    """Something about the input or the result that may change how it should be read."""


class ModelNote(Note):
    """One that stays with the model, in its `notes`."""


def tell(texts: Iterable[str], kind: type[Note] = Note) -> None:
    for text in texts:
        if (heard := _listener.get()) is not None:
            heard.append(text)
        warnings.warn(spelled(text), kind, stacklevel=_callers_level())


@contextmanager
def recorded() -> Iterator[list[str]]:
    """Also list what this thread is told."""
    token = _listener.set(heard := list[str]())
    try:
        yield heard
    finally:
        _listener.reset(token)


def _callers_level() -> int:
    """A warning should point at the user's line, not at ours."""
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe(1)))
    packages = (frame.f_globals.get("__name__", "").partition(".")[0] for frame in frames)
    return next((i for i, name in enumerate(packages, 1) if name not in ("pca_core", "jobs")), 1)
