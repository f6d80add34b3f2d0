"""The verbs that sum files. Their keywords are the command's options."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from jobs.driver.inputs import Inputs, opened
from jobs.driver.scoring import Gaps, lacking, loaded
from jobs.driver.source import FileSource
from jobs.runners.launch import Launch
from pca_core import Model, methods
from pca_core.base import keywords
from pca_core.base.errors import InputError
from pca_core.base.options import parse
from pca_core.base.storage import Path
from pca_core.features.labels import categories
from pca_core.methods import alarms
from pca_core.methods.base import Options
from pca_core.summaries.digest import Digest
from pca_core.tables.reading import Reading

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from jobs.driver import typed


@keywords.verb(*Options.GROUPS, Reading, Launch)
def fit(inputs: Inputs, **options: Unpack[typed.Fit]) -> Model:
    """PCA of files, folders, globs or URIs: `fit("hdfs:///sales", runner="hadoop", components=5)`."""
    with _source(inputs, options) as (source, settings):
        return Model.announced(methods.fit(source, settings))


@keywords.verb(Gaps, Reading, Launch)
def calibrate(model: Model | Path, inputs: Inputs, **options: Unpack[typed.Calibrate]) -> Model:
    """The same model, with outlier limits from every row of some ordinary input."""
    gaps, reading, launch = parse(options, Gaps, Reading, Launch)
    model = loaded(model)
    coded = replace(model, recipe=model.recipe.with_gap_codes(gaps.na_values))
    with opened(inputs, reading, coded.recipe.intake.na_values, launch) as session:
        if not session.table.files:
            raise InputError("the input has no rows")
        table = session.table = session.table.matched(model.recipe)
        table.require(model.projection.scaling.numeric + categories(model.projection.scaling.levels))
        trained = np.isin(
            np.array([whole.file.key for whole in table.files], np.uint64), model.digest.sources
        )
        source_of = partial(FileSource, session, skipped={}, analysis=model.analysis)
        found = alarms.calibrated(coded, source_of, partial(lacking, table), bool(trained.all()))
    return replace(model, read_limits=found.read_limits)


@keywords.verb(*Options.GROUPS, Reading, Launch)
def summarize(inputs: Inputs, **options: Unpack[typed.Fit]) -> Digest:
    """The job without the local step. `pca_core.solve` adds digests and makes a model of them."""
    with _source(inputs, options) as (source, settings):
        return methods.summarize(source, settings)


@contextmanager
def _source(inputs: Inputs, given: Mapping[str, Any]) -> Iterator[tuple[FileSource, Options]]:
    reading, launch, *groups = parse(given, Reading, Launch, *Options.GROUPS)
    options = Options(*groups)
    with opened(inputs, reading, options.intake.na_values, launch) as session:
        recipe, skipped = session.table.recipe(options.intake)
        yield (
            FileSource(session, recipe.with_vectors(session.table.is_float32), skipped, options.analysis),
            options,
        )
