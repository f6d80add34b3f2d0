"""A text file as chunks of whole UTF-8 lines. Arrow decompresses and decodes; lines end in LF, CRLF or CR."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from pca_core.tables.files import File
from pca_core.tables.layout import BadInput, Fault, Split, open_planned
from pca_core.tables.text import hadoop, workbook

MAX_LINE_BYTES = 64 << 20
MAX_COUNTED_BYTES = 8 << 30  # past here a fault is given by its byte, not by counting lines
EDGE_SHARE = 64  # a chunk is told this part of its size from the start and the end of its file

_LINE_END = re.compile(rb"\r\n?|\n")
_COMPRESSIONS = {
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh\d(1AY|\x17rE)",
    "zstd": rb"\x28\xb5\x2f\xfd|[P-_]\*M\x18",
    "lz4": rb"\x04\x22\x4d\x18",
}


@dataclass(frozen=True)
class Chunk:
    data: bytes
    offset: int  # it begins `lines` lines after this byte of the text
    lines: int = 0
    opening: bytes = b""  # the file's first bytes of rows, if it has some of them
    ending: bytes = b""  # and its last


@dataclass(frozen=True)
class Coding:
    """How a file's bytes become UTF-8."""

    compression: str | None = None
    encoding: str = "utf-8"
    sheet: str | None = None  # of a workbook; "" for the one that has a table

    @classmethod
    def of(cls, file: File, start: bytes, encoding: str | None, sheet: str | None = None) -> Coding:
        """From a file's first bytes. A byte-order mark settles the encoding; nothing else is guessed."""
        if workbook.recognises(start):
            return cls(sheet=sheet or "")
        compression = next((name for name, magic in _COMPRESSIONS.items() if re.match(magic, start)), None)
        if compression := compression or hadoop.codec_of(file.uri):
            with cls(compression).open(file) as stream:
                start = stream.read(4)
        if start.startswith(b"\xef\xbb\xbf"):
            encoding = "utf-8"
        elif start.startswith((b"\xff\xfe\0\0", b"\0\0\xfe\xff")):
            encoding = "utf-32"
        elif start.startswith((b"\xff\xfe", b"\xfe\xff")):
            encoding = "utf-16"
        return cls(compression, "utf-8" if encoding in (None, "ascii", "utf-8-sig") else str(encoding))

    @property
    def plain(self) -> bool:
        """Whether offsets in the text are offsets in the file, so that it can be split."""
        return self == Coding()

    @contextmanager
    def open(self, file: File) -> Iterator[Any]:
        if self.sheet is not None:
            yield pa.BufferReader(workbook.text(file, self.sheet))
            return
        with open_planned(file) as stream:
            try:
                if self.compression and hadoop.codec_of(self.compression) == self.compression:
                    stream = hadoop.decompressed(_buffered(stream, file), self.compression)
                elif self.compression:
                    stream = pa.CompressedInputStream(_buffered(stream, file), self.compression)
                yield pa.transcoding_input_stream(stream, self.encoding, "utf-8")
            except UnicodeError as error:
                problem = f"it is not {self.encoding} text ({error}); give its --encoding"
                raise BadInput(Fault(file, problem)) from error
            except OSError as error:
                if not self.compression or not re.search("compress|inflate|snappy|lz4", str(error), re.I):
                    raise
                problem = f"the {self.compression} file is cut short or damaged ({str(error).strip()})"
                raise BadInput(Fault(file, problem)) from error

    def cuts(self, file: File, size: int, body: int = 0) -> list[int]:
        """Where splits may begin. `body` is the offset of the first row."""
        return list(range(body + size, file.size, size)) if self.plain else []

    def chunks(
        self, split: Split, size: int, body: int = 0, end: Ender | None = None, stop: int | None = None
    ) -> Iterator[Chunk]:
        """A split's lines, up to `stop`. As in Hadoop, a split owns the line that crosses its end."""
        with self.open(split.file) as stream:
            file, start, edge = split.file, body, size // EDGE_SHARE
            is_cut = split.size < file.size
            if self.plain:
                start = _next_line(stream, split.start, file) if split.start else body
                read = _range_reader(
                    stream, start, min(_next_line(stream, split.stop, file), stop or file.size), file
                )
            else:
                (read := stream.read)(body)
                read = _limited(read, stop - body) if stop else read
            first, last = not split.start, max((stop or file.size) - edge, body)
            for data, final in whole_lines(read, size, end or last_line_end, file):
                if is_cut:  # the chunk may hold only a part of them
                    opening = stream.read_at(min(edge, file.size - body), body) if first else b""
                    ending = (
                        stream.read_at((stop or file.size) - last, last) if start + len(data) > last else b""
                    )
                else:
                    opening, ending = data[: edge * first], data[-edge:] if final else b""
                yield Chunk(data, start, 0, opening, ending)
                start, first = start + len(data), False

    def read(self, file: File) -> bytes:
        with self.open(file) as stream:
            return b"".join(iter(lambda: stream.read(16 << 20), b""))

    def end_of_rows(
        self, file: File, body: int, count: int, rows: Rower, end: Ender | None = None
    ) -> int | None:
        """The offset after so many rows, if the file has them."""
        for chunk in self.chunks(Split(file, 0, 0, file.size), 1 << 20, body, end):
            lines = chunk.data.splitlines(keepends=True)
            for after in rows(lines):
                if not (count := count - 1):
                    return chunk.offset + sum(map(len, lines[:after]))
        return None

    def count_lines(self, file: File, most: int) -> int:
        """Stops once it is past `most`."""
        count = 1
        with self.open(file) as stream:
            while count <= most and (data := stream.read(1 << 20)):
                count += int(np.count_nonzero(np.frombuffer(data, np.uint8) == (10 if b"\n" in data else 13)))
        return count

    def place(self, fault: Fault) -> str:
        if (fault.offset or 0) > MAX_COUNTED_BYTES:
            return f"line {fault.lines + 1} after byte {fault.offset}"
        return f"{'line' if self.sheet is None else 'row'} {self.line(fault)}"

    def line(self, fault: Fault) -> int:
        line, left = fault.lines + 1, fault.offset or 0
        with self.open(fault.file) as stream:
            for data, _ in whole_lines(stream.read, 1 << 20, last_line_end, fault.file):
                line += count_lines(data[:left]) - (data[left - 1 : left + 1] == b"\r\n")
                if (left := left - len(data)) <= 0:
                    break
        return line


Ender = Callable[[bytes], int]  # how many of these bytes are whole records
Rower = Callable[[list[bytes]], Iterator[int]]  # some lines -> for each row in them, the line after it


def last_line_end(data: bytes, before: int | None = None) -> int:
    """The offset after the last line end. A final CR does not count: its LF may be yet to come."""
    newline = data.rfind(b"\n", 0, before)
    return max(newline, data.rfind(b"\r", newline + 1, -1 if before is None else before)) + 1


def count_lines(data: bytes) -> int:
    count = data.count(b"\n")
    return count + data.count(b"\r") - data.count(b"\r\n") if b"\r" in data else count


def whole_lines(
    read: Callable[[int], bytes], size: int, end: Ender, file: File
) -> Iterator[tuple[bytes, bool]]:
    """About `size` bytes at a time, cut where `end` says, each with whether it is the last."""
    data = read(size)
    while data:
        more = read(size)
        if len(more) < size // EDGE_SHARE:  # keep the last rows together
            data, more = data + more, read(size) if more else b""
        if not more:
            yield data, True
            return
        if cut := end(data):
            yield data[:cut], False
        elif len(data) > MAX_LINE_BYTES:
            raise too_long(file)
        else:
            size = max(size, len(data))
        data = data[cut:] + more


def too_long(file: File) -> BadInput:
    problem = f"a line is longer than the limit of {MAX_LINE_BYTES >> 20} MB, or a quote is never closed"
    return BadInput(Fault(file, problem, cut=True))


def _next_line(handle: Any, offset: int, file: File) -> int:
    """Where the first line after the one that holds `offset` begins."""
    size = 1 << 14
    while offset < file.size:
        data = handle.read_at(min(size, file.size - offset), offset)
        if (found := _LINE_END.search(data)) and found.end() < len(data):
            return offset + found.end()
        if offset + len(data) >= file.size:
            break
        if size >= MAX_LINE_BYTES:
            raise too_long(file)
        size *= 4
    return file.size


def _range_reader(handle: Any, start: int, stop: int, file: File) -> Callable[[int], bytes]:
    """Local reads stop at line ends, which saves `whole_lines` two copies of every byte."""
    if file.is_remote:
        return _buffered(handle.get_stream(start, max(stop - start, 0)), file).read

    def read(size: int) -> bytes:
        nonlocal start
        offset, start = (
            start,
            _next_line(handle, start + size, file) if start + size < stop else max(start, stop),
        )
        return handle.read_at(start - offset, offset)

    return read


def _limited(read: Callable[[int], bytes], left: int) -> Callable[[int], bytes]:
    def limited(size: int) -> bytes:
        nonlocal left
        left -= len(data := read(min(size, left)))
        return data

    return limited


def _buffered(stream: Any, file: File) -> Any:
    """Each remote read is a request, so make them large."""
    return pa.BufferedInputStream(stream, min(16 << 20, file.size + 1)) if file.is_remote else stream
