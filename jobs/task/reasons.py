"""Why a task failed, as a value that can travel."""

from __future__ import annotations

from pca_core.base.errors import InputError
from pca_core.tables.layout import BadInput, Fault

Reason = Fault | tuple[bool, str]  # or whether the user can mend it, and one line


def reason_of(error: Exception) -> Reason:
    return error.fault if isinstance(error, BadInput) else (isinstance(error, InputError), line(error))


def line(error: Exception) -> str:
    if isinstance(error, BadInput):
        return f"{error.fault.file}: {error.fault.problem}"
    text = " ".join(str(error).split())
    return text if isinstance(error, InputError | OSError) else f"{type(error).__name__}: {text}"
