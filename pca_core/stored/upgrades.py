"""From each earlier format to the next, on the JSON of the header. Files on disk are never rewritten."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from pca_core.base.arrays import EPSILON
from pca_core.base.codec import VERSION, Archive, Node
from pca_core.stored.state_schema import STATE_1

Fields = dict[str, Any]


def current(archive: Archive) -> Node:
    """An archive's value, as the current format would hold it."""
    value = archive.value
    with archive.reading():
        for version in range(archive.version, VERSION):
            value = _upgraded(value, STEPS[version], archive)
    return value


def _upgraded(node: Node, step: dict[str, Callable[[Fields, Archive], Fields]], archive: Archive) -> Node:
    """Inner objects first. A step gives the fields that its type gained; those that it lost are ignored."""
    if isinstance(node, list):
        return [_upgraded(item, step, archive) for item in node]
    if not (isinstance(node, dict) and "fields" in node):
        return node
    fields = {name: _upgraded(item, step, archive) for name, item in node["fields"].items()}
    gained = step[node["type"]](fields, archive) if node["type"] in step else {}
    return {"type": node["type"], "fields": fields | gained}


def _digest_1(digest: Fields, archive: Archive) -> Fields:
    """The table's numbered columns are known only if no option left some out."""
    features, intake = digest["summary"]["fields"]["columns"], digest["intake"]["fields"]
    names, last = {*features, *digest["census"]["fields"]["skipped"]["dict"]}, 0
    while f"x{last + 1}" in names and not (intake["columns"] or intake["exclude"] or intake["weights"]):
        last += 1
    recipe = {"features": features, "intake": digest["intake"], "first_place": int("x0" not in names)}
    return {
        "recipe": {"type": "recipe", "fields": recipe | {"last_place": last, "vectors": [], "described": []}},
        "snapshot": None,
        "sources": np.zeros(0, np.uint64),
    }


def _model_1(model: Fields, archive: Archive) -> Fields:
    method = model["method"]["dict"]
    kind = "exact" if method["mode"] == "regular" else "rough" if method.get("overestimates") else "sketched"
    n = _inner(model, "digest", "summary")["n"]
    return {"kind": kind, "n_samples": n, "rounding": EPSILON} | _scoring_1(model)


def _kernel_model_1(model: Fields, archive: Archive) -> Fields:
    moments = _inner(model, "digest", "summary", "moments")
    origin, e = (archive.array(moments[name]["array"]) for name in ("origin", "e"))
    return {
        "kind": "kernel",
        "n_samples": moments["n"],
        "basis": _inner(model, "digest", "summarizer")["basis"],
        "kernel_mean": origin + e / moments["n"],
    } | _scoring_1(model)


def _scoring_1(model: Fields) -> Fields:
    limits = {"type": "separate limits", "fields": {"sampled_q": model["sampled_q"]}}
    has_own = model["sampled_q"] or model["method"]["dict"]["mode"] == "regular"
    return {"scores_observed": False, "limits": limits if has_own else None, "group_limits": {"dict": {}}}


def _inner(fields: Fields, *path: str) -> Fields:
    for name in path:
        fields = fields[name]["fields"]
    return fields


STEPS: dict[int, dict[str, Callable[[Fields, Archive], Fields]]] = {
    1: {
        "intake": lambda *_: {
            "log": [],
            "log1p": [],
            "where": None,
            "categorical": [],
            "supplementary": [],
            "by": [],
        },
        "census": lambda *_: {"labels": []},
        "scaling": lambda *_: {"levels": [], "fixed": []},
        "unscaled": lambda *_: {"levels": [], "fixed": []},
        "moments": lambda *_: {"rounding": EPSILON},
        "digest": _digest_1,
        "model": _model_1,
        "kernel model": _kernel_model_1,
        **STATE_1,
    }
}
