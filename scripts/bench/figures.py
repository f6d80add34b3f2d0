"""The columns of a table of results, and targets on them, written as `TIME_RATIO >= 2`."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    name: str
    format: str
    ratio_of: Figure | None = None  # a ratio is a program's figure over that of its case's first program

    def __ge__(self, bound: float) -> Target:
        return Target(self, ">=", bound)

    def __le__(self, bound: float) -> Target:
        return Target(self, "<=", bound)


@dataclass(frozen=True)
class Target:
    figure: Figure
    sign: str
    bound: float

    def __str__(self) -> str:
        return f"{self.figure.name} {self.sign} {self.bound:.4g}"

    def holds(self, value: float) -> bool:
        return value >= self.bound if self.sign == ">=" else value <= self.bound


SECONDS = Figure("seconds", ".2f")
MEMORY = Figure("peak MB", ",.0f")
ERROR = Figure("error", ".1e")  # the worst relative error of the answer
MAP_SECONDS = Figure("map seconds", ".1f")
SHUFFLE = Figure("shuffle / input", ".3%")

TIME_RATIO = Figure("time ratio", ".2f", SECONDS)
MEMORY_RATIO = Figure("memory ratio", ".2f", MEMORY)
ERROR_RATIO = Figure("error ratio", ".3g", ERROR)
MAP_RATIO = Figure("map ratio", ".2f", MAP_SECONDS)

ALL = (SECONDS, TIME_RATIO, MEMORY, MEMORY_RATIO, MAP_SECONDS, MAP_RATIO, SHUFFLE, ERROR, ERROR_RATIO)
