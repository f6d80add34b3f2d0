"""Format 2 of `update`'s state: its types and their fields, and what each gained since format 1."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

# Their classes belong to `jobs.update`, which gives them to `codec`.
STATE = {
    "state": "options present vanished set_aside columns sums models current field_ids",
    "part": "name files summary columns rows cleared",
    "stamp": "uri size modified_ns changed_ns mark has_rows seen values",
}

STATE_1: dict[str, Callable[[dict[str, Any], Any], dict[str, Any]]] = {
    "state": lambda state, _: {
        "options": {"dict": {"missing": "mean"} | state["options"]["dict"]},
        "field_ids": {"dict": {}},
    },
    "part": lambda *_: {"cleared": 0},
    "stamp": lambda stamp, _: {"has_rows": bool(stamp["layout"]), "seen": 0, "values": None},
}
