"""The options that say how files are read."""

from __future__ import annotations

import codecs
from dataclasses import dataclass

from pca_core.base.errors import InputError
from pca_core.base.options import AS_IS, COUNT, WHOLE, Group, option


@dataclass(frozen=True)
class Reading(Group):
    """How to read the files (each is otherwise read from the file itself)"""

    format: str | None = option(
        None,
        "the files' format",
        choices=("csv", "tsv", "parquet", "orc", "arrow", "jsonl", "libsvm", "npy", "mtx", "arff"),
    )
    where: str | None = option(None, "keep the rows for which this SQL condition holds", metavar="EXPR")
    snapshot: str | None = option(None, "a Delta version or an Iceberg snapshot", sums=False, metavar="ID")
    sheet: str | None = option(None, "which sheet of a workbook", metavar="NAME")
    header: bool | None = option(None, "whether the first row holds the column names", type=bool)
    names: tuple[str, ...] = option((), "the column names of text that has no header", metavar="A,B")
    delimiter: str | None = option(None, r"one character, 'tab', or 'space' for aligned columns", metavar="C")
    decimal: str | None = option(None, "the decimal mark", choices=(".", ","), metavar="C")
    encoding: str | None = option(None, "such as cp1252, gbk or cp949 (default: UTF-8)", metavar="NAME")
    skip_rows: int | None = option(None, "lines to skip atop each file", rule=WHOLE, type=int, metavar="N")
    max_rows: int | None = option(
        None, "each file's table ends after N rows", rule=COUNT, type=int, metavar="N"
    )
    transpose: bool = option(False, "the file's columns are the rows, as with genes in rows", type=bool)
    quotes: str | None = option(
        None, "how a quoted cell holds a quote", choices=("double", "backslash", "none")
    )
    totals: str = option("error", "what to do about a totals row", choices=("error", "skip", "keep"))
    max_bad_rows: int = option(
        0, "skip up to N malformed rows", rule=WHOLE, sums=False, type=int, metavar="N"
    )
    as_is: bool = option(False, AS_IS, type=bool)
    all_keys: bool = option(False, "look for the keys of JSON Lines in every line", sums=False, type=bool)
    index_base: int | None = option(None, "the index from which LIBSVM text counts", choices=(0, 1), type=int)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.where, str | None):
            raise InputError(f"--where takes an SQL condition as text, not {self.where!r:.40}")
        object.__setattr__(self, "snapshot", None if self.snapshot is None else str(self.snapshot))
        spelled = {"tab": "\t", r"\t": "\t", "space": " ", r"\001": "\x01", r"\x01": "\x01"}
        delimiter = spelled.get(self.delimiter or "", self.delimiter)
        if delimiter is not None and (len(delimiter.encode()) != 1 or delimiter in '"\r\n'):
            raise InputError(f"--delimiter must be one ASCII character, 'tab' or 'space', not {delimiter!r}")
        object.__setattr__(self, "delimiter", delimiter or ("\t" if self.format == "tsv" else None))
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
            except LookupError:
                raise InputError(f"--encoding: there is no text encoding {self.encoding!r}") from None
            object.__setattr__(self, "encoding", codecs.lookup(self.encoding).name)

    @property
    def on_totals(self) -> str:
        return "keep" if self.as_is and self.totals == "error" else self.totals
