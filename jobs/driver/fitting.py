"""The verbs that sum files. Their keywords are the command's options."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from jobs.driver.inputs import Inputs, opened
from jobs.driver.source import FileSource
from jobs.runners.launch import Launch
from pca_core import Model, methods
from pca_core.base.options import parse
from pca_core.methods.base import Options
from pca_core.summaries.digest import Digest
from pca_core.tables.reading import Reading


def fit(inputs: Inputs, **options: Any) -> Model:
    """PCA of files, folders, globs or URIs: `fit("hdfs:///sales", runner="hadoop", components=5)`."""
    with _source(inputs, options) as (source, settings):
        return Model.announced(methods.fit(source, settings))


def summarize(inputs: Inputs, **options: Any) -> Digest:
    """The job without the local step. `pca_core.solve` adds digests and makes a model of them."""
    with _source(inputs, options) as (source, settings):
        return methods.summarize(source, settings)


@contextmanager
def _source(inputs: Inputs, keywords: dict[str, Any]) -> Iterator[tuple[FileSource, Options]]:
    reading, launch, *groups = parse(keywords, Reading, Launch, *Options.GROUPS)
    options = Options(*groups)
    with opened(inputs, reading, options.intake.na_values, launch) as session:
        yield FileSource(session, *session.table.recipe(options.intake), options.analysis), options
