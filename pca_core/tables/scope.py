"""What a listing alone says of a table: its partitions, a lake's schema, and what --where spares."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from pca_core.base.names import Names, find
from pca_core.tables import partitions, where
from pca_core.tables.arrow import nesting, types
from pca_core.tables.arrow.columns import Columns
from pca_core.tables.files import File
from pca_core.tables.where.condition import Condition, Range
from pca_core.tables.where.values import Spelling


@dataclass(frozen=True, eq=False)
class Scope:
    declared: dict[str, str] = field(default_factory=dict)  # a lake's columns, and their types
    partitions: dict[str, str] = field(default_factory=dict)  # the type of each partition column
    kinds: dict[str, str] = field(
        default_factory=dict
    )  # of a lake's partition columns, which may be features
    snapshot: str | None = None
    condition: Condition | None = None

    @classmethod
    def of(cls, files: Sequence[File], text: str | None = None) -> Scope:
        """`text` is --where."""
        lakes = list(dict.fromkeys(file.lake for file in files if file.lake))
        every: dict[str, set[str]] = {}
        for path, type_ in (node for lake in lakes for node in nesting.nodes(lake.schema)):
            every.setdefault(".".join(path), set()).add(types.spelled(types.bare(type_)))
        declared = {name: types.common(found) for name, found in every.items()}
        folders = partitions.found_in(file for file in files if not file.lake)
        own = {
            n: x for n, x in partitions.found_in(file for file in files if file.lake).items() if n in declared
        }
        return cls(
            declared,
            {name: partitions.type_of(x) for name, x in folders.items()}
            | {name: declared[name] for name in own},
            {name: _kind(name, sorted(texts), declared[name]) for name, texts in own.items()},
            ",".join(lake.snapshot for lake in lakes) or None,
            where.parse(text) if text is not None else None,
        )

    def chosen(self, files: Sequence[File], na_values: Names) -> list[File]:
        """Those that may hold rows that --where keeps, judged without opening any."""
        if not (condition := self.condition):
            return list(files)
        names, spelling, verdicts = condition.columns, Spelling(na_values), dict[object, bool]()
        partition, declared = (
            {x: spelling_in(tuple(own), x) for x in names} for own in (self.partitions, self.declared)
        )

        def may_hold(file: File) -> bool:
            def known(name: str) -> Range:
                if (own := partition[name]) and (own in file.partition):
                    return Range(
                        partitions.value(file.partition[own], self.partitions[own]), is_constant=True
                    )
                return file.lake.range_of(file, own) if file.lake and (own := declared[name]) else Range()

            key = file.uri if file.lake else tuple(file.partition.items())
            if key not in verdicts:
                verdicts[key] = condition.may_hold(known, spelling)
            return verdicts[key]

        return list(filter(may_hold, files))


def spelling_in(names: Names, name: str) -> str | None:
    (i,) = find([name], names)
    return None if i is None else names[i]


def _kind(name: str, texts: Sequence[str], type_: str) -> str:
    values = pa.concat_arrays([partitions.value(text, type_) for text in [*texts[:16], None]])
    return Columns.of(pa.schema([(name, values.type)]), lambda _: values).field_kinds[0]
