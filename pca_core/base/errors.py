"""The two ways in which a command fails: the user can mend one, and not the other."""

from __future__ import annotations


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
