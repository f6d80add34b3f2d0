"""Column names as labels. Room is counted in cells, of which a Chinese or Korean letter takes two."""

from __future__ import annotations

import unicodedata
from itertools import accumulate


def printable(name: str) -> str:
    """With a space for each line break or control code, which would otherwise drive a terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in unicodedata.normalize("NFC", name))


def counted(count: float, noun: str) -> str:
    return f"{count:,.15g} {noun}{'' if count == 1 else 's'}"


def cells(text: str) -> int:
    return sum(map(_cells, text))


def shortened(name: str, room: int) -> str:
    """A name that fits. Its end stays, since that is where numbered columns differ."""
    name = printable(name)
    if cells(name) <= room:
        return name
    head = sum(used < room - room // 3 for used in accumulate(map(_cells, name)))
    tail = sum(used <= room // 3 for used in accumulate(map(_cells, reversed(name))))
    return f"{name[:head]}…{name[-tail:]}"


def _cells(letter: str) -> int:
    return 0 if unicodedata.category(letter) == "Mn" else 1 + (unicodedata.east_asian_width(letter) in "WF")
