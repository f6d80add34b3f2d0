"""Delta Lake, through deltalake."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import numpy as np
import pyarrow as pa

from pca_core.base import storage
from pca_core.base.errors import InputError, require_extra
from pca_core.base.names import Names
from pca_core.base.storage.hdfs import config
from pca_core.tables.arrow import nesting
from pca_core.tables.files import File, deletion
from pca_core.tables.lakes.lake import (
    DELTA_ID,
    FIELD_IDS,
    Lake,
    explained,
    noted,
    range_between,
    snapshot_number,
)
from pca_core.tables.where.condition import Range

# Those that we apply, and those that change nothing in how the listed files are read.
_FEATURES = {"columnMapping", "deletionVectors", "timestampNtz", "typeWidening", "typeWidening-preview"}
_FEATURES |= {"v2Checkpoint", "vacuumProtocolCheck", "variantType", "variantType-preview"}
_PHYSICAL = b"delta.columnMapping.physicalName"
_KIND = "a Delta Lake"


class Delta(Lake):
    def __init__(self, uri: str, snapshot: str | None) -> None:
        require_extra("delta", f"{storage.shown(uri)} is {_KIND} table, and reading it", "deltalake")
        from deltalake import DeltaTable

        self.uri, version = uri, None if snapshot is None else snapshot_number(snapshot, uri)
        with explained(uri if version is None else f"version {version} of {storage.shown(uri)}", _KIND):
            self._table = table = DeltaTable(_address(uri), version, _storage_options(uri))
            if unknown := set(table.protocol().reader_features or ()) - _FEATURES:
                raise InputError(
                    f"{storage.shown(uri)} uses the Delta Lake feature {min(unknown)}, which is not "
                    "supported; export its rows as plain Parquet, and read those"
                )
            self.snapshot, self.schema = str(table.version()), pa.schema(table.schema().to_arrow())
            self._mapping = table.metadata().configuration.get("delta.columnMapping.mode", "none")
            self._actions = pa.table(table.get_add_actions())
        self._rows = {self._place(path): i for i, path in enumerate(self._actions["path"].to_pylist())}
        self._stored = dict(self._stored_paths(self.schema, "", ()))

    def live(self) -> Iterator[File]:
        names, deleted = self._table.metadata().partition_columns, self._deleted()
        sizes, times = (self._actions[name].to_pylist() for name in ("size_bytes", "modification_time"))
        values = [self._noted("partition", (name,)).cast(pa.string()).to_pylist() for name in names if sizes]
        for uri, i in self._rows.items():
            partition = tuple((name, column[i]) for name, column in zip(names, values, strict=True))
            yield File(uri, sizes[i], times[i] * 10**6, values=partition, lake=self).without(
                deleted.pop(uri, "")
            )
        for uri in deleted:
            raise InputError(
                f"{storage.shown(self.uri)} has a deletion vector of {uri}, which is none of its files"
            )

    def range_of(self, file: File, name: str) -> Range:
        """The log cuts strings short, and times to the millisecond. Its decimals may have been rounded."""
        columns = [self._noted(part, self._stored[name]) for part in ("min", "max", "null_count")]
        if file.uri not in self._rows or any(x is None or x.type.num_fields for x in columns):
            return Range()
        (low, high, nulls), type_ = (x[self._rows[file.uri]].as_py() for x in columns), columns[0].type
        if high is None or pa.types.is_decimal(type_) or (pa.types.is_timestamp(type_) and high.year > 9998):
            return Range(has_nulls=nulls != 0)
        slack = "\U0010ffff" if isinstance(high, str) else timedelta(milliseconds=1)
        is_cut = isinstance(high, str) or pa.types.is_timestamp(type_)
        return range_between(low, high + slack if is_cut else high, nulls, type_)

    def matcher(self, fields: list[pa.Field]) -> Callable[[pa.Field], pa.Field | None]:
        by_name = {self._stored_name(field): field for field in fields}
        by_id = {noted(x, DELTA_ID): x for x in fields}
        if self._mapping == "id":
            return lambda field: by_id.get(noted(field, *FIELD_IDS) or "")
        caseless = {name.lower(): field for name, field in by_name.items()}
        return lambda field: by_name.get(field.name) or caseless.get(field.name.lower())

    def _stored_name(self, field: pa.Field) -> str:
        return (self._mapping != "none" and noted(field, _PHYSICAL)) or field.name

    def _stored_paths(self, fields: Any, prefix: str, above: Names) -> Iterator[tuple[str, Names]]:
        """Each column, and its path in files and in statistics."""
        for field in fields:
            yield prefix + field.name, (path := (*above, self._stored_name(field)))
            if nesting.is_record(field.type):
                yield from self._stored_paths(field.type, f"{prefix}{field.name}.", path)

    def _noted(self, part: str, path: Names) -> Any:
        """For each file, what the log has of a column. None if it has nothing."""
        found = self._actions[part] if part in self._actions.schema.names else None
        for step in path:
            if found is None or not pa.types.is_struct(found.type) or found.type.get_field_index(step) < 0:
                return None
            found = nesting.within(found, (step,))
        return found

    def _deleted(self) -> dict[str, str]:
        if "deletionVectors" not in (self._table.protocol().reader_features or ()):
            return {}
        with explained(self.uri, _KIND):
            return {
                self._place(path): deletion(np.flatnonzero(~keep.values.to_numpy(zero_copy_only=False)))
                for batch in pa.RecordBatchReader.from_stream(self._table.deletion_vectors())
                for path, keep in zip(batch["filepath"].to_pylist(), batch["selection_vector"], strict=True)
            }

    def _place(self, path: str) -> str:
        """The log has URLs, most of them relative."""
        scheme, colon, rest = (path := unquote(path)).partition(":/")
        if not (colon and scheme.isalnum()):
            return path if path.startswith("/") else f"{self.uri}/{path}"
        uri = storage.resolve(f"{scheme}:/{rest}" if rest.startswith("/") else f"{scheme}:///{rest}")
        root = config.locate(self.uri) if storage.is_hdfs(self.uri) else storage.real(self.uri)
        return self.uri + uri[len(root) :] if uri.startswith(f"{root}/") else uri


def _address(uri: str) -> str:
    uri = config.locate(uri) if storage.is_hdfs(uri) else uri
    path = storage.path_of(uri)
    return Path(uri).as_uri() if storage.is_local(uri) else uri.removesuffix(path) + quote(path, "/=")


def _storage_options(uri: str) -> dict[str, str] | None:
    """The endpoint and the region that our own client uses."""
    if not uri.startswith("s3://"):
        return None
    if not (endpoint := os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")):
        from pyarrow.fs import resolve_s3_region

        return {"AWS_REGION": resolve_s3_region(uri.split("/")[2])}
    region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION") or "us-east-1"
    allow_http = str(endpoint.startswith("http:")).lower()
    return {"AWS_ENDPOINT_URL": endpoint, "AWS_REGION": region, "AWS_ALLOW_HTTP": allow_http}
