"""The first and last lines of a file: all that planning reads of it."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import islice

from pca_core.base.parallel import cached
from pca_core.tables.files import File
from pca_core.tables.layout import open_planned
from pca_core.tables.reading import Reading
from pca_core.tables.text.lines import MAX_LINE_BYTES, Coding, last_line_end, too_long

HEAD_BYTES = 32 << 10
HEAD_LINES = 12  # read more, up to MORE_BYTES, to see this many lines
MORE_BYTES = 2 << 20


@dataclass(frozen=True)
class Head:
    """Each part is read on first use."""

    file: File
    reading: Reading

    @cached
    def start(self) -> bytes:
        """The first bytes, as stored."""
        with open_planned(self.file) as handle:
            return handle.read(HEAD_BYTES)

    @cached
    def coding(self) -> Coding:
        return Coding.of(self.file, self.start, self.reading.encoding, self.reading.sheet)

    @property
    def text(self) -> bytes:
        """The first whole lines, as UTF-8."""
        return self._read[0]

    @property
    def whole(self) -> bool:
        """Whether `text` is the whole file."""
        return self._read[1]

    @cached
    def tail(self) -> bytes:
        """The last whole lines that are not in `text`, if the file can be read from its end."""
        if self.whole or not (self.coding.plain or self.coding.sheet is not None):
            return b""
        with open_planned(self.file) if self.coding.plain else self.coding.open(self.file) as handle:
            start = max(len(self.text) - 1, handle.size() - len(self.text) // 2)
            return b"".join(handle.read_at(handle.size() - start, start).splitlines(keepends=True)[1:])

    @cached
    def _read(self) -> tuple[bytes, bool]:
        if self.coding.plain and self.file.size <= len(self.start):
            return self.start, True
        if self.coding.plain and self._is_enough(self.start):
            return self.start[: last_line_end(self.start)] or self.start, False
        data = b""
        with self.coding.open(self.file) as stream:
            while more := stream.read(len(data) or HEAD_BYTES):
                data += more
                if self._is_enough(data):
                    return (data[: last_line_end(data)] or data, False) if stream.read(1) else (data, True)
                if len(data) - last_line_end(data) >= MAX_LINE_BYTES:
                    raise too_long(self.file)
        return data, True

    def _is_enough(self, data: bytes) -> bool:
        lines = data.splitlines()[self.reading.skip_rows or 0 : -1]
        rows = (line for line in lines if line.strip() and not line.startswith(b"#"))
        plenty = len(list(islice(rows, HEAD_LINES))) == HEAD_LINES
        return plenty or (len(lines) >= 3 and len(data) >= MORE_BYTES) or b"\0" in data[:1024]
