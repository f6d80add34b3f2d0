"""Measure a case: run its programs in turn, compare their answers, and judge their targets."""

from __future__ import annotations

import json
import shlex
import shutil
import sys
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from pca_core.base.arrays import Vector
from scripts.bench import answers, figures, process
from scripts.bench.data import Data, files
from scripts.bench.figures import ERROR, MEMORY, SECONDS
from scripts.bench.process import Failure, Run
from scripts.bench.programs import ROOT, Program

SLOW_SECONDS = 8  # a program that takes longer runs only once


@dataclass(frozen=True)
class Case:
    """Programs that are timed side by side. Ratios are to the first one.

    An answer is checked against the `reference`'s, which is untimed and cached; without a reference,
    against that of the first program that read the same rows.
    """

    data: Data
    programs: list[Program]
    reference: Program | None = None
    setup: tuple[str, ...] = ()  # untimed commands
    teardown: tuple[str, ...] = ()


@dataclass
class Result:
    """One program's line in a table, and its entry in the JSON."""

    program: str
    input: str
    shape: tuple[int, ...]
    bytes: int = 0
    status: str = "ok"  # or "skipped", "time limit", "FAILED"
    runs: list[float] = field(default_factory=list)
    figures: dict[str, float] = field(default_factory=dict)
    targets: dict[str, bool | None] = field(default_factory=dict)  # None if it could not be judged


@dataclass(frozen=True)
class Bench:
    cache: Path
    scale: float  # of every input's rows
    repeats: int

    def prepare(self, case: Case) -> None:
        """Fill the cache with all that the case reads."""
        for program in case.programs:
            if program.available():
                self._data(case, program).path(self.cache)
        self._reference(case)

    def measure(self, case: Case) -> list[Result]:
        inputs = [self._data(case, program) for program in case.programs]
        trials = [
            _Trial(program, data, self.cache) for program, data in zip(case.programs, inputs, strict=True)
        ]
        if trials[0].result.status == "ok":
            try:
                self._time(case, trials)
                self._compare(case, trials)
            except Failure as failure:
                trials[0].fail(failure)
        for trial in trials:
            trial.judge(trials[0].result)
        return [trial.result for trial in trials]

    def _time(self, case: Case, trials: list[_Trial]) -> None:
        path = case.data.scaled(self.scale).path(self.cache)
        with TemporaryDirectory(dir=self.cache) as folder:
            try:
                for command in case.setup:
                    _run(command, path, Path(folder))
                for _ in range(self.repeats):
                    for trial in trials:
                        if trial.wants_more:
                            trial.run(Path(folder, "run"))
            finally:
                for command in case.teardown:
                    _run(command, path, Path(folder))

    def _compare(self, case: Case, trials: list[_Trial]) -> None:
        expected = self._reference(case)
        for trial in trials:
            if trial.answer is not None and trial.data.content in expected:
                trial.check(expected[trial.data.content])
            elif trial.answer is not None:
                expected[trial.data.content] = trial.answer

    def _reference(self, case: Case) -> dict[str, Vector]:
        """The reference's answer, under the name of the rows that it is for."""
        if case.reference is None or not case.reference.available():
            return {}
        data = case.data.scaled(self.scale)
        path = data.path(self.cache)
        saved = path.with_name(f"{path.name}.{case.reference.name}.json")
        if not saved.exists():
            saved.write_text(
                json.dumps(answers.printed(_run(case.reference.command, path, self.cache)).tolist())
            )
        return {data.content: np.array(json.loads(saved.read_text()))}

    def _data(self, case: Case, program: Program) -> Data:
        return (program.data or case.data).scaled(self.scale)


class _Trial:
    """One program's runs, and the result that they add up to."""

    def __init__(self, program: Program, data: Data, cache: Path) -> None:
        self.program, self.data, self.cache = program, data, cache
        self.answer: Vector | None = None
        self.result = Result(program.name, str(data), data.shape)
        if not program.available():
            self.result.status = "skipped"

    @property
    def wants_more(self) -> bool:
        return self.result.status == "ok" and min(self.result.runs, default=0) < SLOW_SECONDS

    def run(self, folder: Path) -> None:
        path = self.data.path(self.cache)
        self.result.bytes = _warm(path)
        folder.mkdir()
        try:
            for command in self.program.before:
                _run(command, path, folder)
            self._record(_run(self.program.command, path, folder, self.program.limit))
        except Failure as failure:
            self.fail(failure)
        shutil.rmtree(folder)

    def _record(self, run: Run) -> None:
        result = self.result
        result.runs.append(run.seconds)
        result.figures |= answers.counters(run, result.bytes) | {
            SECONDS.name: median(result.runs),
            MEMORY.name: max(run.megabytes, result.figures.get(MEMORY.name, 0)),
        }
        if not run.finished:
            result.status = "time limit"
        elif self.program.answer and self.answer is None:
            try:
                self.answer = self.program.answer(run)
            except Exception as cause:
                raise Failure(f"its answer cannot be read: {cause!r}") from cause

    def check(self, expected: Vector) -> None:
        assert self.answer is not None
        error = self.result.figures[ERROR.name] = answers.error(self.answer, expected)
        if not error <= self.program.tolerance:
            self.fail(
                Failure(f"wrong answer, off by {error:.1e}:\n{self.answer[:20]}\nagainst\n{expected[:20]}")
            )

    def fail(self, failure: Failure) -> None:
        self.result.status = "FAILED"
        print(f"FAILED: {self.program.name} on {self.data}: {failure}", file=sys.stderr)

    def judge(self, first: Result) -> None:
        """Add the ratios and the verdicts. A run that was cut short proves only that it is slow."""
        result, own = self.result, self.result.figures
        for ratio in figures.ALL:
            if ratio.ratio_of and (name := ratio.ratio_of.name) in own and first.figures.get(name):
                own[ratio.name] = own[name] / first.figures[name]
        for target in self.program.targets:
            value = own.get(target.figure.name)
            known = result.status == "ok" or (result.status == "time limit" and target.sign == ">=")
            judged = known and first.status == "ok" and value is not None
            result.targets[str(target)] = target.holds(value) if judged else None


def _run(command: str, data: Path, folder: Path, limit: float = 3600) -> Run:
    return process.run([word.format(data=data, root=ROOT) for word in shlex.split(command)], folder, limit)


def _warm(path: Path) -> int:
    """Read an input into the page cache, and give its size."""
    buffer, size = bytearray(2**22), 0
    for name in files(path):
        with name.open("rb", buffering=0) as file:
            while count := file.readinto(buffer):
                size += count
    return size
