"""--window: the date of a partition, and the dates that count."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timezone

from pca_core.base.errors import InputError
from pca_core.tables.files import File

SPAN = re.compile(r"([1-9][0-9]*)([dw])|all")

_DASHED = re.compile(r"(\d{4})-(\d\d)-(\d\d)(?:[-T_ ].*)?")
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:\d\d)?")


@dataclass(frozen=True)
class Window:
    """The last `days` dates up to `today`, or everything if `days` is None."""

    days: int | None
    today: date
    closed: bool  # later dates are left out. By the clock they are not: the writer may be east of UTC

    @classmethod
    def of(cls, span: str, as_of: date | str | None) -> Window:
        found = SPAN.fullmatch(span)
        days = int(found[1]) * {"d": 1, "w": 7}[found[2]] if found and found[1] else None
        if as_of is None:
            return cls(days, datetime.now(timezone.utc).date(), closed=False)
        if days is None:
            raise InputError("--as-of is the last day of a --window, and there is none")
        try:
            return cls(days, date.fromisoformat(str(as_of)), closed=True)
        except ValueError:
            raise InputError(f"--as-of must be a date such as 2027-01-02, not {as_of!r}") from None

    def holds(self, file: File) -> bool:
        if self.days is None:
            return True
        age = (self.today - date_of(file)).days
        return age < self.days and not (self.closed and age < 0)


def date_of(file: File) -> date:
    """From dt=2027-01-02, year=2027/month=1/day=2 or dt=20270102, in that order; the innermost of each."""
    folders = {name.lower(): value or "" for name, value in file.partition.items()}

    def spelled(pattern: re.Pattern[str]) -> list[tuple[str, ...]]:
        return [found.groups() for value in reversed(folders.values()) if (found := pattern.fullmatch(value))]

    apart = tuple(folders.get(name, "") for name in ("year", "month", "day"))
    for numbers in (*spelled(_DASHED), apart, *spelled(_COMPACT)):
        with suppress(ValueError, OverflowError):
            return date(*map(int, numbers))
    raise InputError(f"--window: {file} is in no dated partition, such as dt=2027-01-02")
