"""The two ways in which a command fails: the user can mend one, and not the other."""

from __future__ import annotations

import json
import shlex
from importlib.util import find_spec


class InputError(ValueError):
    """A bad call or bad input. The message names the cause and a way out."""


class JobError(RuntimeError):
    """The call and the input were sound, and the job still failed."""


class CellError(InputError):
    """A bad cell, known by its row in a block. Whoever read the block can say where that is."""

    def __init__(self, row: int, column: str, problem: str) -> None:
        super().__init__(f"row {row + 1}, column {column!r}: {problem}")
        self.row, self.column, self.problem = row, column, problem

    def after(self, rows: int) -> CellError:
        """The same fault, in a table where so many rows come before the block."""
        return CellError(rows + self.row, self.column, self.problem)


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    if absent := [name for name in modules if find_spec(name) is None]:
        raise InputError(f"{purpose} needs {' and '.join(absent)}: {_install_command(extra)}")


def _install_command(extra: str) -> str:
    """From wherever this copy came: the name mrpca on PyPI is not ours."""
    from importlib.metadata import distributions
    from urllib.parse import unquote

    records = (found.read_text("direct_url.json") for found in distributions(name="mrpca"))
    origin = json.loads(next(filter(None, records), "{}"))
    if vcs := origin.get("vcs_info"):
        return "pip install " + shlex.quote(
            f"mrpca[{extra}] @ {vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
        )
    if origin.get("url", "").startswith("file://"):
        editable = "--editable " * origin.get("dir_info", {}).get("editable", False)
        return f"pip install {editable}" + shlex.quote(f"{unquote(origin['url'][7:])}[{extra}]")
    return f"in a clone of mrpca, pip install '.[{extra}]'"
