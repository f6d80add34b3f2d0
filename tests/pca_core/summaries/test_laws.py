"""One suite of laws for every summary. A new summary is one more entry in KINDS."""

import operator
from functools import reduce

import numpy as np
import pytest

from pca_core import InputError
from pca_core.base import codec
from pca_core.base.codec import Codec
from pca_core.features.block import Block
from pca_core.features.scaling import Scaling
from pca_core.methods.kernel.basis import Basis
from pca_core.methods.kernel.features import FeaturesSummarizer
from pca_core.methods.kernel.kernels import Rbf
from pca_core.methods.randomized.sketchers import NystromSketcher, RandomSketcher
from pca_core.stored import schema
from pca_core.summaries.crosser import Crosser
from pca_core.summaries.moments import MomentsSummarizer
from pca_core.summaries.pairs import Pairs
from pca_core.summaries.rows import RowsSummarizer, Stack
from pca_core.summaries.sample import Sample, SampleSummarizer

BYTES = Codec.of(
    *(cls for cls, _ in schema.TYPES.values()), Sample, SampleSummarizer, RowsSummarizer, Stack, Block
)
COLUMNS = ("a", "b", "c", "d", "e")


def moments_facts(moments):
    moved = moments.about(np.full(5, 1e3))
    pairs = moved.pairs or Pairs.complete(moved.n, moved.e, moved.f)
    return [moments.n, moments.mean, moments.scatter(), pairs.N, pairs.E, 0 if pairs.F is None else pairs.F]


def margins_facts(sketch):
    return [sketch.n, sketch.margins.counts, sketch.margins.mean, sketch.margins.squares]


def sketch_facts(sketch):
    return [*margins_facts(sketch), sketch.centered()]


def nystrom(columns, fill=None):
    W = np.random.default_rng(0).normal(size=(5, 3))
    anchor = np.full(5, 1e3)
    return NystromSketcher(
        columns=columns, fill=fill, W=W, random=3, anchor=anchor, scaled=False, centered=True
    )


def random_sketcher(kind):
    return lambda columns: RandomSketcher(columns=columns, kind=kind, rows=3, seed=0)


def sample_facts(sample):
    return [*margins_facts(sample), sample.block().X, sample.block().weights]


def features(columns):
    scaling = Scaling(columns, np.full(5, 1e3), np.ones(5), centered=True, scaled=True)
    return FeaturesSummarizer(scaling, Basis(Rbf(0.1), np.random.default_rng(0).normal(size=(4, 5))))


def features_facts(features):
    return [features.n, features.trace, features.moments.mean, features.moments.scatter()]


def crossed_facts(crossed):
    groups = [crossed.only(i).pooled() for i in range(len(crossed.groups))]
    return [
        crossed.n,
        crossed.levels,
        crossed.groups,
        *(x for g in groups for x in (g.n, g.mean * (g.counts > 0), g.scatter(), g.counts)),
    ]


# name -> (columns -> summarizer, summary -> what it says whatever its origin, share of gaps)
KINDS = {
    "moments": (MomentsSummarizer, moments_facts, 0),
    "moments with gaps": (MomentsSummarizer, moments_facts, 0.2),
    "pairwise moments": (lambda columns: MomentsSummarizer(columns, pairwise=True), moments_facts, 0.2),
    "stack": (lambda c: RowsSummarizer(MomentsSummarizer(c), 0), lambda s: moments_facts(s.moments()), 0.2),
    "nystrom sketch": (nystrom, sketch_facts, 0),
    "nystrom sketch that meets gaps": (nystrom, margins_facts, 0.2),
    "nystrom sketch that fills gaps": (lambda columns: nystrom(columns, np.full(5, 1e3)), sketch_facts, 0.2),
    "sign sketch": (random_sketcher("sign"), sketch_facts, 0),
    "fjlt sketch": (random_sketcher("fjlt"), sketch_facts, 0),
    "row sample": (lambda columns: SampleSummarizer(columns, 20), sample_facts, 0.2),
    "kernel features": (features, features_facts, 0.2),
    "crossed moments": (lambda columns: Crosser(columns, ("kind",), ("shop",)), crossed_facts, 0),
    "crossed moments with gaps": (lambda columns: Crosser(columns, ("kind",), ("shop",)), crossed_facts, 0.2),
}


class Case:
    def __init__(self, kind, seed):
        self.make, self.facts, gap_share = KINDS[kind]
        self.summarizer = self.make(COLUMNS)
        self.rng = np.random.default_rng(seed)
        self.blocks = []
        for i, rows in enumerate([1, 40, 3, 17, 2]):
            X = self.rng.normal(size=(rows, 5)) + 1e3 + i
            gaps = self.rng.random(X.shape) < gap_share * (i % 2 == 0 or rows > 20)
            X[gaps] = np.nan
            self.blocks.append(
                Block(
                    X,
                    gaps if gaps.any() else None,
                    key=str(i),
                    beside=self.rng.integers(i, i + 3, (rows, 2)) * 1.0,
                )
            )
        self.parts = [self.summarizer(block) for block in self.blocks]
        self.total = reduce(operator.add, self.parts)

    def assert_same(self, a, b):
        for ours, theirs in zip(self.facts(a), self.facts(b), strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-9)


@pytest.fixture(params=[(kind, seed) for kind in KINDS for seed in range(3)], ids=str)
def case(request):
    return Case(*request.param)


def test_the_empty_summary_changes_nothing(case):
    empty = case.summarizer.empty()
    case.assert_same(empty + case.total, case.total)
    case.assert_same(case.total + empty, case.total)
    assert (empty + empty).n == 0


def test_order_does_not_matter(case):
    shuffled = [case.parts[i] for i in case.rng.permutation(len(case.parts))]
    case.assert_same(reduce(operator.add, shuffled), case.total)


def test_grouping_does_not_matter(case):
    a, b, c, d, e = case.parts
    case.assert_same((a + (b + c)) + (d + e), case.total)


def test_adding_changes_neither_side(case):
    a, b = case.parts[:2]
    before = codec.fingerprint((a, b))
    _ = a + b
    assert codec.fingerprint((a, b)) == before


def test_bytes_round_trip_exactly(case):
    for value in (case.total, case.summarizer.empty(), case.summarizer):
        assert codec.fingerprint(BYTES.decode(BYTES.encode(value))) == codec.fingerprint(value)
    case.assert_same(BYTES.decode(BYTES.encode(case.total)), case.total)


def test_other_columns_are_refused_by_name(case):
    other = case.make(("a", "b", "c", "d", "stranger"))(case.blocks[1])
    with pytest.raises(InputError, match="stranger"):
        _ = case.total + other
