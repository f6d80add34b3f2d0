"""What there is to read: some files as they were when listed, their schema, and their splits."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import pairwise, zip_longest
from shlex import quote

from pca_core.base.errors import InputError
from pca_core.base.names import EMPTY, KEYS, NUMBER, NUMERALS, Names, find, listed, outside
from pca_core.features.recipe import Intake, Recipe
from pca_core.tables import agreement, formats, view
from pca_core.tables.arrow import types
from pca_core.tables.files import File, settle
from pca_core.tables.layout import ASK_HEADER, Fault, Layout, Pieces, Request, Split, Survey
from pca_core.tables.reading import Reading
from pca_core.tables.scope import Scope, spelling_in

OPENING_BYTES = 32 << 10  # opening a file costs about as much as parsing this

Task = tuple[Split, ...]


@dataclass(frozen=True)
class Table:
    layouts: tuple[Layout, ...]  # all different, in the order of their first files' paths
    files: tuple[Split, ...]  # each file that has rows, as one split, in input order
    titles: tuple[tuple[File, Names], ...] = ()  # each that has a header and no rows
    scope: Scope = field(default_factory=Scope, compare=False)
    blank_types: tuple[tuple[str, str], ...] = ()  # of the columns of files that give no rows
    rowless: tuple[File, ...] = ()  # all such files
    spared: tuple[File, ...] = ()  # those that --where left unread

    @classmethod
    def open(cls, files: Sequence[File], reading: Reading, na_values: Names = ()) -> Table:
        """If --where spares every file, one is still opened, for its columns."""
        scope = Scope.of(files, reading.where)
        chosen = scope.chosen(files, na_values)
        settle(opened := chosen or [file for file in files if file.size and not file.lake][-1:])
        table = cls.of(opened, formats.surveys(opened, reading, na_values), scope)
        table = replace(table, spared=tuple(set(files) - set(chosen)) if scope.condition else ())
        return table if chosen else replace(table, files=(), rowless=())

    @classmethod
    def of(cls, files: Sequence[File], surveys: Sequence[Survey], scope: Scope | None = None) -> Table:
        """The same schema for any order of the files."""
        pairs = list(zip(files, surveys, strict=True))
        by_path = sorted(pairs, key=lambda pair: pair[0].uri.split("/"))
        _refuse_shared_first_row(by_path)
        own = dict.fromkeys(survey.layout for _, survey in by_path if survey.layout)
        numbers: dict[Layout, int] = {}
        number_of = {x: numbers.setdefault(x.among(own), len(numbers)) for x in own}
        whole = (
            Split(replace(file, lake=None) if file.lake else file, number_of[survey.layout], 0, file.size)
            for file, survey in pairs
            if survey.layout
        )
        titles = tuple((file, survey.title) for file, survey in pairs if survey.title)
        rowless = tuple(file for file, survey in pairs if not survey.layout)
        blanks = {x: type_ for s in surveys for x, type_ in zip_longest(s.title, s.types, fillvalue="string")}
        return cls(
            tuple(numbers), tuple(whole), titles, scope or Scope.of(files), tuple(blanks.items()), rowless
        )

    @property
    def snapshot(self) -> str | None:
        """Of the lake's table that this is."""
        return self.scope.snapshot

    @cached_property
    def keepable(self) -> Names:
        """The columns that `Request.keep` may name: those of any file, and the partitions."""
        found: Names = tuple(self.scope.declared)
        blanks = () if self.layouts else tuple(dict(self.blank_types))
        for names in (*(layout.keepable for layout in self.layouts), blanks, tuple(self.scope.partitions)):
            found += tuple(dict.fromkeys(outside(names, found)))
        return found

    @cached_property
    def kept_types(self) -> dict[str, str]:
        """For each of the `keepable`, the one type in which it comes from every file."""
        found: list[set[str]] = [set() for _ in self.keepable]
        for layout in self.layouts:
            for i, type_ in zip(find(layout.keepable, self.keepable), layout.kept_types, strict=True):
                found[i or 0] |= set() if i is None else {type_}
        common, others = cache(types.common), dict(self.blank_types) | self.scope.partitions
        return {
            name: self.scope.declared.get(name)
            or (common(frozenset(own)) if own else others.get(name, "string"))
            for name, own in zip(self.keepable, found, strict=True)
        }

    @property
    def whole_columns(self) -> Names:
        """The `keepable` ones that hold each value once: a struct, and not its fields too."""
        nested = tuple(f"{name}." for name, type_ in self.kept_types.items() if type_.startswith("struct"))
        return tuple(name for name in self.keepable if not name.startswith(nested))

    def type_of(self, name: str) -> str:
        """Of a kept column, as `types.spelled` writes it. One that no file has is zeros, or null."""
        unknown = "double" if self.layouts and self.is_open else "string"
        return self.kept_types.get(name) or self.kept_types.get(
            spelling_in(self.keepable, name) or "", unknown
        )

    def requesting(self, request: Request) -> Request:
        """The request, with what the table adds to it: its --where, and its types."""
        request = replace(request, types=tuple((name, self.type_of(name)) for name in request.keep))
        if not (condition := self.scope.condition):
            return request
        known = {name: spelling_in(self.keepable, name) for name in condition.columns}
        if self.keepable and (
            unknown := [x for x, own in known.items() if own is None and not self.has((x,))]
        ):
            raise InputError(
                f"--where: no column is named {listed(unknown)}, and text goes in single quotes; "
                f"the columns are {listed(self.keepable, 10)}"
            )
        condition = condition.renamed(lambda name: known[name] or name)
        self._require_distinct(condition.columns, "")
        folders = self.scope.partitions
        own = ((name, spelling_in(tuple(folders), name)) for name in condition.columns)
        return replace(request, where=condition, partitions=tuple((x, folders[y]) for x, y in own if y))

    @property
    def listed(self) -> list[File]:
        """Every file that holds a header or rows, or was not looked at."""
        return [*(whole.file for whole in self.files), *(file for file, _ in self.titles), *self.spared]

    @property
    def output_suffix(self) -> str:
        """Of the parts that its scores are written in, unless another is asked for."""
        is_typed = self.scope.declared or any(type_ != "string" for _, type_ in self.blank_types)
        suffixes = {layout.output_suffix for layout in self.layouts} or {".parquet" if is_typed else ".csv"}
        return suffixes.pop() if len(suffixes) == 1 else ".csv"

    @property
    def size(self) -> int:
        return sum(split.size for split in self.files)

    @cached_property
    def schema(self) -> dict[str, str]:
        """Every column of any file, and its kind. One that is numeric in any file is numeric."""
        if not self.layouts:
            return {}
        first, *others = self.layouts
        kinds = dict(zip(first.names, first.kinds, strict=True))
        if len(kinds) < len(first.names):  # of two columns of one name, a numeric one must not be hidden
            kinds |= {
                name: NUMBER for name, kind in zip(first.names, first.kinds, strict=True) if kind == NUMBER
            }
        for layout in others:
            names = tuple(kinds)
            for name, kind, i in zip(layout.names, layout.kinds, find(layout.names, names), strict=True):
                if i is None:
                    kinds[name] = kind
                elif kind in (NUMBER, NUMERALS) or kinds[names[i]] == EMPTY:
                    kinds[names[i]] = kind
        if not self.scope.declared:
            return kinds
        order = {name: i for i, name in enumerate(self.scope.declared)}
        pairs = (self.scope.kinds | kinds).items()
        return dict(
            sorted(pairs, key=lambda x: order.get(x[0], order.get(x[0].rpartition("[")[0], len(order))))
        )

    def recipe(self, intake: Intake, way_out: str = "", earlier: Names = ()) -> tuple[Recipe, dict[str, str]]:
        """The recipe that the options make of these columns, and those that it skips (name -> reason).

        Ids, and numbers as text, stay in or out as in the `earlier` features, if there are any.
        """
        if not self.files:
            kept = " that --where keeps" * bool(self.scope.condition)
            raise InputError(f"the input has no rows{kept}; PCA needs two or more")
        kinds = self.schema
        if len(self.layouts) > 1:
            empty = tuple(name for name, kind in kinds.items() if kind == EMPTY)
            kinds = kinds | {n: "empty, and not in every file" for x in self.layouts for n in x.absent(empty)}
        if earlier and (open_ := [name for name, kind in kinds.items() if kind in (*KEYS, NUMERALS)]):
            was = zip(open_, find(open_, earlier), strict=True)
            kinds = kinds | {
                n: NUMBER if i is not None else kinds[n].replace(NUMERALS, "text") for n, i in was
            }
        recipe, skipped = Recipe.choose(kinds, intake, tuple(outside(self.keepable, tuple(kinds))))
        self.require(recipe.inputs, f"; mend the file, or --exclude the column{way_out}")
        return recipe, skipped

    @property
    def is_open(self) -> bool:
        return all(layout.is_open for layout in self.layouts)

    def is_float32(self, names: Names) -> bool:
        return all(not x.absent(names) and x.is_float32(names) for x in self.layouts)

    def has(self, names: Names) -> bool:
        return bool(self.layouts) and not any(layout.absent(names) for layout in self.layouts)

    def lacking(self, layout: Layout, names: Names) -> list[str]:
        """Those of the names that are gaps in such a file."""
        return outside(layout.absent(names), tuple(self.scope.partitions))

    def notes(self, names: Names) -> list[str]:
        """What to say of the columns that only some files have."""
        files = defaultdict(list)
        absent = [tuple(self.lacking(layout, names)) for layout in self.layouts]
        for whole in self.files if any(absent) else ():
            files[absent[whole.layout]].append(whole.file)
        return [agreement.note(x, files[x], len(self.files)) for x in files if x]

    def require(self, names: Names, way_out: str = "") -> None:
        """Refuse, before any work, a column that no file has, or a file that is no part of the table."""
        examples = self.examples
        for layout, file in examples:
            if not (absent := tuple(self.lacking(layout, names))):
                continue
            nowhere = outside(absent, (*self.schema, *self.keepable))
            if nowhere := [x for x in nowhere if all(other.absent((x,)) for other in self.layouts)]:
                raise InputError(
                    f"{file} has no column {listed(nowhere)}; its columns are {listed(layout.names)}{way_out}"
                )
            having = next((x for x in examples if not x[0].absent(absent[:1])), (layout, file))
            agreement.require_alike((layout, file), absent, having, way_out)
        self._require_distinct(names, way_out)
        for title, file in {title: file for file, title in self.titles}.items():
            if not any(i is not None for known in (names, tuple(self.schema)) for i in find(title, known)):
                raise InputError(
                    f"{file} has no rows, and its one line, {', '.join(title)[:60]!r}, names none of the "
                    "table's columns: it may be a failed export; write it again, or remove it"
                )

    def _require_distinct(self, names: Names, way_out: str) -> None:
        for layout, file in self.examples if names else ():
            if (twice := layout.repeated) and (used := [x for x in twice if find([x], names) != [None]]):
                raise InputError(
                    f"{file} has duplicate column names: {listed(used)}; rename one of each"
                    + f", or pass --exclude {quote(','.join(used))}" * bool(way_out)
                )

    @property
    def examples(self) -> list[tuple[Layout, File]]:
        """Each layout, and the first file that has it."""
        first = {whole.layout: whole.file for whole in reversed(self.files)}
        return [(self.layouts[number], first[number]) for number in sorted(first)]

    def matched(self, recipe: Recipe) -> Table:
        """This table as a model of that recipe must read it. Files that name no columns may be refused."""
        changed = {layout: layout.matched(recipe, file) for layout, file in self.examples}
        return replace(self, layouts=tuple(changed.get(layout, layout) for layout in self.layouts))

    def grouped(self, group_of: Callable[[File], str | None]) -> Table:
        """The files that have a group. A job gives one summary for each."""
        named = ((whole, group_of(whole.file)) for whole in self.files)
        return replace(self, files=tuple(replace(whole, group=g) for whole, g in named if g is not None))

    def has_at_most(self, rows: int) -> bool:
        for whole in self.files:
            if (rows := rows - self.layouts[whole.layout].count_rows(whole.file, rows)) < 0:
                return False
        return True

    def reader_bytes(self) -> int:
        """About how much memory the reader of the largest file would like."""
        largest = max(self.files, key=lambda split: split.size, default=None)
        return self.layouts[largest.layout].reader_bytes(largest.file) if largest else 0

    def read(self, split: Split, request: Request) -> Pieces:
        return view.pieces(self.layouts[split.layout], split, request)

    def splits(self, size: int) -> Iterator[Split]:
        for whole in self.files:
            cuts = self.layouts[whole.layout].cuts(whole.file, size) if whole.size > size else []
            for start, stop in pairwise([0, *cuts, whole.size]):
                yield replace(whole, start=start, stop=stop) if cuts else whole

    def tasks(self, size: int) -> list[Task]:
        """Big files cut and small ones packed, to about `size` bytes a task, in input order."""
        tasks: list[list[Split]] = []
        room = 0
        for split in self.splits(size):
            if split.size > room:
                tasks.append([])
                room = size
            tasks[-1].append(split)
            room -= split.size + OPENING_BYTES
        return list(map(tuple, tasks))

    def explain(self, fault: Fault) -> str:
        whole = self._whole(fault.file)
        return self.layouts[whole.layout].explain(replace(fault, file=whole.file))

    def where(self, fault: Fault) -> str:
        whole = self._whole(fault.file)
        return f"{whole.file}, {self.layouts[whole.layout].place(replace(fault, file=whole.file))}"

    def uncut(self, fault: Fault) -> Table | None:
        """If a cut through a quoted cell may have caused the fault, a table that does not cut such files."""
        number = self._whole(fault.file).layout
        if not (fault.cut and (layout := self.layouts[number].uncut())):
            return None
        return replace(self, layouts=(*self.layouts[:number], layout, *self.layouts[number + 1 :]))

    def _whole(self, file: File) -> Split:
        return next(split for split in self.files if split.file.uri == file.uri)


def _refuse_shared_first_row(pairs: Sequence[tuple[File, Survey]]) -> None:
    """If most files without a header begin with one row, and then differ, that row is a header."""
    doubted = [(file, survey.opening) for file, survey in pairs if survey.opening]
    for first, count in Counter(first for _, (first, _) in doubted).most_common(1):
        differing: dict[str, list[File]] = defaultdict(list)
        for file, (own, rest) in doubted:
            differing[rest] += [file] * (own == first)
        files = [alike[0] for alike in differing.values() if alike]
        if first and 2 * count > len(doubted) and len(files) > 1:
            raise InputError(f"{files[0]} and {files[1]} begin with the same row of numbers; {ASK_HEADER}")
