"""Models and summaries in files. A model's summary is read only when it is needed."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from pca_core.base import storage
from pca_core.base.codec import Archive, Node, Record
from pca_core.base.errors import InputError
from pca_core.base.storage import Path, guard
from pca_core.models.solution import Solution
from pca_core.stored import schema, upgrades
from pca_core.summaries.digest import Digest

WHOLE_BYTES = 8 << 20  # a smaller file is read at once, and so holds no descriptor
MODELS = ("model", "kernel model")

CODEC = schema.codec()


def read(uri: str) -> Solution | Digest:
    return value_of(_open(uri))


def value_of(archive: Archive) -> Solution | Digest:
    node = upgrades.current(archive)
    tag = node.get("type") if isinstance(node, dict) else None
    if tag not in (*MODELS, "digest"):
        raise InputError(f"{archive.where} is not an mrpca model or summary")
    with archive.reading():
        return _digest(node, archive) if tag == "digest" else _solution(node["fields"], archive)


def write(value: Solution | Digest, uri: str) -> None:
    digest = value if isinstance(value, Digest) else value.digest
    with storage.replacing(uri, private=digest.summarizer.holds_rows) as stream:
        CODEC.write(_record(value), stream)


def encode(value: Solution | Digest) -> bytes:
    return CODEC.encode(_record(value))


def require_place_for_model(path: Path, overwrite: bool) -> str:
    def is_model(uri: str) -> bool:
        value = _open(uri).value
        return isinstance(value, dict) and value.get("type") in MODELS

    return guard.require_place(path, "model", is_model, overwrite)


def _open(uri: str) -> Archive:
    """A large file stays open, so that its summary is still there if cron replaces it meanwhile."""
    file, where = storage.open_file(uri), storage.shown(uri)
    start = file.read_at(2, 0) if file.size() else b""
    if start == b"PK" and file.size() > WHOLE_BYTES:
        file.seek(0)
        return Archive(file, where)
    with file:  # a huge data file, named by mistake, is not read whole
        return Archive(file.read_at(file.size(), 0) if start in (b"PK", b"0:") else start, where)


def _record(value: Solution | Digest) -> Any:
    if isinstance(value, Digest):
        return value
    projection = value.projection
    kind, names = next((k, n) for k, (cls, n) in schema.PROJECTIONS.items() if type(projection) is cls)
    fields = {name: kind if name == "kind" else getattr(value, name) for name in schema.MODEL}
    return Record(
        MODELS[kind == "kernel"], fields | {name: getattr(projection, name) for name in names.split()}
    )


def _solution(fields: Node, archive: Archive) -> Solution:
    def built(source: Node, *names: str) -> dict[str, Any]:
        return {name: CODEC.build(source[name], archive) for name in names}

    cls, names = schema.PROJECTIONS[fields["kind"]]
    limits, group_limits = built(fields, "limits", "group_limits").values()
    return Solution(
        projection=cls(**built(fields, *names.split())),
        read_digest=lambda: _digest(fields["digest"], archive),
        read_limits=lambda: limits,
        read_group_limits=lambda: group_limits,
        **built(fields, "method", "notes"),
        **built(fields["digest"]["fields"], "recipe", "analysis", "census", "snapshot"),
    )


def _digest(node: Node, archive: Archive) -> Digest:
    """The fingerprint is made afresh, so that summaries of different formats add."""
    digest = CODEC.build(node, archive)
    return replace(digest, summary=replace(digest.summary, fingerprint=digest.summarizer.fingerprint))
