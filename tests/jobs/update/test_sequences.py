"""Random histories of an input folder. After every step the model is that of the rows that should count."""

import os
import re
from itertools import count

import numpy as np
import pytest

from pca_core import InputError
from tests.jobs.update.lake import Lake


class History:
    """Each step changes the lake. `expired` is what only --keep-deleted still counts."""

    def __init__(self, lake, seed):
        self.lake, self.rng, self.expired, self._numbers = lake, np.random.default_rng(seed), [], count()
        self.expired_parts = set()
        lake.write("anchor.csv")

    def pick(self, items):
        return items[self.rng.integers(len(items))]

    def name(self, folder, like=None):
        suffix = os.path.splitext(like)[1] if like else self.pick([".csv", ".parquet"])
        return os.path.join(folder, f"{self.rng.integers(100):02}-{next(self._numbers)}{suffix}")

    def new_folder(self):
        return f"dt={self.rng.integers(100):02}-{next(self._numbers)}"

    def file(self):
        return self.pick([name for name in self.lake.rows if name != "anchor.csv"])

    def part(self):
        """The files of a partition, or one file outside partitions."""
        folder = os.path.dirname(name := self.file())
        return [n for n in self.lake.rows if os.path.dirname(n) == folder] if folder else [name]

    def folder(self):
        return self.pick(["", self.new_folder(), *map(os.path.dirname, self.lake.rows)])

    def add(self):
        folder = self.folder()
        for _ in range(self.rng.integers(1, 4)):
            self.lake.write(self.name(folder), self.lake.draw(self.pick([1, 2, 5, 30])))

    def rewrite(self):
        self.lake.write(self.file())

    def remove(self):
        names = self.part()
        self.expired += map(self.lake.remove, names)
        self.expired_parts.add(os.path.dirname(names[0]) or names[0])

    def rename(self):
        self.lake.rename(old := self.file(), self.name(self.folder(), old))

    def rename_part(self):
        folder = self.new_folder()
        for old in self.part():
            self.lake.rename(old, os.path.join(folder, os.path.basename(old)))

    def compact(self):
        names = self.part()
        X = self.rng.permutation(np.vstack([self.lake.remove(name) for name in names]))
        self.lake.write(self.name(os.path.dirname(names[0])), X)

    def overwrite(self):
        names = self.part()
        for name in names:
            self.lake.remove(name)
        self.lake.write(self.name(folder) if (folder := os.path.dirname(names[0])) else names[0])

    def rerun(self):
        pass

    def step(self):
        steps = ["add", "add", "rewrite", "remove", "rename", "rename_part", "compact", "overwrite", "rerun"]
        getattr(self, step := self.pick(steps) if len(self.lake.rows) > 1 else "add")()
        return step


def settled(lake, history, **options):
    """Update. Where the rule cannot know what became of some rows, tell it the truth, as its message asks."""
    answers = {"expired": [], "replaced": []}
    while True:
        try:
            return lake.update(**options, **answers)
        except InputError as error:
            (name,) = re.findall(r"--replaced (\S+?);? ", str(error))
        assert options["keep_deleted"]
        assert name not in answers["expired"] + answers["replaced"]
        answers[
            "expired" if os.path.relpath(name, lake.data) in history.expired_parts else "replaced"
        ].append(name)


@pytest.mark.parametrize("seed", range(int(os.environ.get("MRPCA_HISTORIES", 4))))
@pytest.mark.parametrize("keep_deleted", [False, True])
def test_every_step_gives_the_model_of_the_rows(tmp_path, seed, keep_deleted):
    history = History(lake := Lake(tmp_path, seed), seed)
    for _ in range(30):
        step = history.step()
        run = settled(lake, history, keep_deleted=keep_deleted)
        lake.check(*history.expired * keep_deleted)
        assert step != "rerun" or (run.outcome, run.read) == ("unchanged", ())
    lake.update(keep_deleted=False)
    lake.check()
