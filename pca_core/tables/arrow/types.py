"""Arrow's types as text, in which they travel to tasks."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache

import pyarrow as pa


def spelled(type_: pa.DataType) -> str:
    """Its usual name. If Arrow cannot parse that, a NUL and its bytes follow."""
    with suppress(ValueError):
        return str(pa.type_for_alias(str(type_)))
    return f"{type_}\0{packed(pa.schema([('', type_)]))}"


@lru_cache(maxsize=256)
def of(text: str) -> pa.DataType:
    name, _, data = text.partition("\0")
    return unpacked(data).types[0] if data else pa.type_for_alias(name)


def packed(schema: pa.Schema) -> str:
    return schema.remove_metadata().serialize().to_pybytes().hex()


def unpacked(text: str) -> pa.Schema:
    return pa.ipc.read_schema(pa.py_buffer(bytes.fromhex(text)))


def bare(type_: pa.DataType) -> pa.DataType:
    """Without a lake's ids of nested fields, and without views, which few kernels take."""
    if type_ in (views := {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}):
        return views[type_]
    if pa.types.is_struct(type_):
        return pa.struct([(field.name, bare(field.type)) for field in type_])
    if pa.types.is_dictionary(type_):
        return pa.dictionary(type_.index_type, bare(type_.value_type), type_.ordered)
    if pa.types.is_map(type_):
        return pa.map_(bare(type_.key_type), bare(type_.item_type))
    return (
        pa.list_(bare(type_.value_type))
        if pa.types.is_list(type_) or pa.types.is_large_list(type_)
        else type_
    )


def common(texts: Collection[str]) -> str:
    """A type that holds the values of all of these exactly. Failing any other, that is text."""
    types = set(map(of, texts)) - {pa.null()}
    if len(types) < 2:
        return spelled(next(iter(types), pa.null()))
    for is_kind in pa.types.is_integer, pa.types.is_floating, pa.types.is_timestamp, pa.types.is_nested:
        if all(map(is_kind, types)):
            with suppress(pa.ArrowException):
                schemas = [pa.schema([("", type_)]) for type_ in sorted(types, key=str)]
                return spelled(pa.unify_schemas(schemas, promote_options="permissive").types[0])
    return "string"
