"""Add many stored summaries by loading few. Nothing is ever subtracted.

The parts, in order of name, are the leaves of a tree whose inner nodes are stored sums. A part's name alone
decides whether a branch begins at it, so adding, changing or removing one part anywhere changes only the
sums above it: about three of eight terms each, for a year of days.
"""

from __future__ import annotations

import hashlib
import operator
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from itertools import count, pairwise

from jobs.update import columns
from jobs.update.folder import Folder
from jobs.update.state import Part
from jobs.update.stock import Stock
from pca_core.base import codec, storage
from pca_core.base.errors import InputError
from pca_core.summaries.digest import Digest

BRANCHES = 8  # of a node, on average


@dataclass(frozen=True)
class Node:
    key: str  # of its stored summary
    part: Part  # the first under it
    children: tuple[Node, ...] = ()

    def sums(self) -> Iterator[str]:
        if self.children:
            yield self.key
        for child in self.children:
            yield from child.sums()


class Adder:
    """Sums of parts, in one order and spelling of the columns."""

    def __init__(self, folder: Folder, stock: Stock) -> None:
        self._folder, self._recipe = folder, stock.recipe
        self._unread, self._takes_gaps = set(stock.unread), stock.takes_gaps

    def tree(self, parts: Iterable[Part]) -> Node:
        salt = codec.fingerprint(self._recipe)
        nodes = [Node(part.summary, part) for part in sorted(parts, key=lambda part: part.name)]
        for level in count(1):
            if len(nodes) == 1:
                break
            cuts = [i for i, node in enumerate(nodes) if i and _rank(node.part) % BRANCHES**level == 0]
            groups = (tuple(nodes[start:stop]) for start, stop in pairwise([0, *cuts, len(nodes)]))
            nodes = [
                Node(codec.fingerprint([salt, *(n.key for n in g)]), g[0].part, g) if len(g) > 1 else g[0]
                for g in groups
            ]
        return nodes[0]

    def total(self, node: Node) -> Digest:
        """A sum that is not stored, or is damaged, is made and stored."""
        if not node.children:
            return self._load(node.part)
        with suppress(InputError):
            return self._folder.summary(node.key)
        digest = reduce(operator.add, map(self.total, node.children))
        self._folder.store(node.key, digest)
        return digest

    def _load(self, part: Part) -> Digest:
        """A part's summary in our columns: cut down if it has more, and with gaps for those that it lacks."""
        digest, recipe = self._folder.summary(part.summary), self._recipe
        if part in self._unread:
            ours, theirs = ((x.intake.columns, x.intake.exclude) for x in (recipe, digest.recipe))
            needed = () if self._takes_gaps and ours == theirs else recipe.features  # or it may have had them
            if flaw := columns.flaw(digest, recipe, needed):
                raise InputError(
                    f"{storage.shown(part.name)} cannot be read again, and its summary {flaw}; "
                    "--forget it, or give --no-keep-deleted"
                )
        return replace(digest, census=replace(digest.census, skipped={})).over(recipe)


def _rank(part: Part) -> int:
    return int.from_bytes(hashlib.sha256(os.fsencode(part.name)).digest(), "big")
