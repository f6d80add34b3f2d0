"""What a user must be told of a run that succeeded. The command prints it, and Python gets a warning."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_listener: ContextVar[list[str] | None] = ContextVar("listener", default=None)


class Note(UserWarning):
    """Something about the input or the result that may change how it should be read."""


class ModelNote(Note):
    """One that stays with the model, in its `notes`."""


def tell(texts: Iterable[str], kind: type[Note] = Note) -> None:
    for text in texts:
        if (heard := _listener.get()) is not None:
            heard.append(text)
        warnings.warn(text, kind, stacklevel=3)


@contextmanager
def recorded() -> Iterator[list[str]]:
    """Also list what this thread is told."""
    token = _listener.set(heard := list[str]())
    try:
        yield heard
    finally:
        _listener.reset(token)
