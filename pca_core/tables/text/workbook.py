"""A workbook's sheet as CSV, line for row, so that every rule for text holds for it too."""

from __future__ import annotations

import csv
import io
from functools import lru_cache
from shlex import quote
from typing import Any

from pca_core.base.errors import InputError, require_extra
from pca_core.base.names import find, listed
from pca_core.tables.files import File
from pca_core.tables.layout import open_planned

MAX_BYTES = 512 << 20  # of the file; its cells take ten to fifty times that in memory
_ZIPPED = (b"[Content_Types].xml", b"xl/", b"_rels/", b"docProps/", b"opendocument.spreadsheet")


def recognises(start: bytes) -> bool:
    return start.startswith(b"\xd0\xcf\x11\xe0") or (
        start.startswith(b"PK\3\4") and any(x in start[:200] for x in _ZIPPED)
    )


@lru_cache(maxsize=2)
def text(file: File, sheet: str) -> bytes:
    """Of the sheet of that name, or if that is empty, of the one sheet that has a table."""
    require_extra("excel", f"{file} is a workbook, and reading it", "python_calamine")
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    if file.size > MAX_BYTES:
        raise InputError(
            f"{file} is a workbook of over {MAX_BYTES >> 20} MB, the limit; save the sheet as CSV"
        )
    with open_planned(file) as handle:
        data = handle.read()
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = [x.name for x in book.sheets_metadata if sheet or x.visible == SheetVisibleEnum.Visible]
        if sheet and (i := find([sheet], names)[0]) is None:
            raise InputError(f"--sheet: {file} has no sheet {sheet!r}, only {listed(names, 20)}")
        sheets = {
            n: book.get_sheet_by_name(n).to_python(skip_empty_area=False, preserve_errors=True)
            for n in ([names[i or 0]] if sheet else names)
        }
    except CalamineError as error:
        raise InputError(f"{file} cannot be read as a spreadsheet ({error}); save the sheet as CSV") from None
    if len(tables := [name for name, rows in sheets.items() if _has_table(rows)]) > 1:
        raise InputError(
            f"{file} has tables on the sheets {listed(tables, 20)}; pass --sheet {quote(tables[0])}, or "
            "another"
        )
    return _as_csv(sheets[tables[0]] if tables else max(sheets.values(), key=len, default=[]))


def _has_table(rows: list[list[Any]]) -> bool:
    """A cover or a sheet of notes has a number here and there."""
    return sum(sum(type(cell) in (int, float) for cell in row) > 1 for row in rows[:200]) > 1


def _as_csv(rows: list[list[Any]]) -> bytes:
    used = [j for j in range(len(rows[0]) if rows else 0) if any(row[j] != "" for row in rows)]
    writer = csv.writer(out := io.StringIO(), lineterminator="\n")
    writer.writerows([_cell(row[j]) for j in used] for row in rows)
    return out.getvalue().encode()


def _cell(value: Any) -> Any:
    if type(value) is float:
        return int(value) if value.is_integer() and abs(value) < 1e16 else value
    if type(value).__name__ == "CellError":
        return value.value
    return " ".join(value.splitlines()) if type(value) is str else value
