"""Hadoop's own codecs. Like Hadoop, we know them by a file's name: they begin with no mark."""

from __future__ import annotations

import io
import zlib
from bisect import bisect_left
from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa

MAX_BLOCK_BYTES = 256 << 20  # Hadoop's own are 256 kB, or one long record
READ_BYTES = 1 << 18

Read = Callable[[int], bytes]


def codec_of(name: str) -> str | None:
    suffix = f".{name.rpartition('.')[2]}"
    return suffix if suffix in _CODECS else None


def decompressed(stream: Any, codec: str) -> Any:
    return pa.PythonFile(io.BufferedReader(_Stream(_CODECS[codec](stream.read)), READ_BYTES), mode="r")


class _Stream(io.RawIOBase):
    def __init__(self, blocks: Iterator[Any]) -> None:
        self._blocks, self._rest = filter(len, blocks), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._blocks, b"")).cast("B")
        count = min(len(buffer), len(self._rest))
        buffer[:count], self._rest = self._rest[:count], self._rest[count:]
        return count


def _inflated(read: Read) -> Iterator[bytes]:
    """zlib streams, one after another."""
    data = read(READ_BYTES)
    while data:
        inflater = zlib.decompressobj()
        while not inflater.eof:
            try:
                yield (block := inflater.decompress(data, 16 * READ_BYTES))
            except zlib.error as error:
                raise OSError(str(error)) from None
            data = inflater.unconsumed_tail or inflater.unused_data or read(READ_BYTES)
            if not (data or block or inflater.eof):
                raise OSError("the compressed data stop short")
        data = data or read(READ_BYTES)


def _blocks(read: Read, unpack: Callable[[bytes, int], Any]) -> Iterator[Any]:
    """Each block is its length as text, and then pieces, each behind its own length."""

    def exactly(count: int) -> bytes:
        if len(data := read(count)) < count:
            raise OSError("the compressed data stop short")
        return data

    def length(data: bytes) -> int:
        if (count := int.from_bytes(data + exactly(4 - len(data)), "big")) > MAX_BLOCK_BYTES:
            raise OSError("it was not compressed in Hadoop's blocks")
        return count

    while start := read(4):
        left = length(start)
        while left:
            yield (piece := unpack(exactly(length(b"")), left))
            left -= len(piece)


def _snappy(data: bytes, most: int) -> Any:
    count = next((i for i, byte in enumerate(data[:5], 1) if byte < 0x80), 0)
    if not 0 < (size := sum((byte & 0x7F) << 7 * i for i, byte in enumerate(data[:count]))) <= most:
        raise OSError("a compressed piece has a wrong length")
    return pa.Codec("snappy").decompress(data, size)


def _lz4(data: bytes, most: int) -> Any:
    """A piece's length is the least that it fits into: nearly always, all that is left of its block."""
    codec = pa.Codec("lz4_raw")

    def fits(size: int) -> bool:
        try:
            codec.decompress(data, size)
        except (OSError, pa.ArrowInvalid):
            return False
        return True

    return codec.decompress(
        data, bisect_left(range(most), True, 1, key=fits) if most > 1 and fits(most - 1) else most
    )


_CODECS: dict[str, Callable[[Read], Iterator[Any]]] = {
    ".deflate": _inflated,
    ".snappy": lambda read: _blocks(read, _snappy),
    ".lz4": lambda read: _blocks(read, _lz4),
}
