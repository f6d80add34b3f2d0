"""What is measured, and the targets. A suite is a function that yields cases, in any module here."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from importlib import import_module
from pkgutil import iter_modules

from scripts.bench.harness import Case

Cases = Iterator[Case]
SUITES: dict[str, Callable[[], Cases]] = {}


def suite(function: Callable[[], Cases]) -> Callable[[], Cases]:
    SUITES[function.__name__] = function
    return function


for module in iter_modules(__path__):
    import_module(f"{__name__}.{module.name}")
