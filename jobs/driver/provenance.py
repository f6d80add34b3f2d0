"""Whether a table holds scores, whose they are, and whether they were whitened."""

from __future__ import annotations

import json
from typing import Any, NamedTuple

import numpy as np

from jobs.driver.session import Session
from pca_core.base import codec
from pca_core.base.arrays import dense
from pca_core.base.errors import InputError
from pca_core.base.names import Names
from pca_core.models.scorer import Scorer
from pca_core.tables import sampling
from pca_core.tables.layout import RECORD
from pca_core.tables.writer import SCORES

CLEARLY = 5  # the log of the odds by which scores must look whitened, before we ask


class Scores(NamedTuple):
    names: Names
    whitened: bool


def record(scorer: Scorer, vector: str | None) -> dict[str, Any]:
    """What an output that can hold it says of its scores."""
    projection, scoring = scorer.projection, scorer.scoring
    turn = projection.rotation and projection.rotation.matrix
    model = codec.fingerprint((projection.components, projection.eigenvalues, projection.scaling.mean, turn))
    return {"model": model, "whiten": bool(scoring.whiten), "normalize": scoring.normalize, "vector": vector}


def scores_in(session: Session, scorer: Scorer) -> Scores | None:
    """None if the table holds rows."""
    table, names, columns = session.table, scorer.score_names, scorer.inputs + scorer.labelled
    records = [(file, json.loads(x.annotations.get(RECORD, "{}"))) for x, file in table.examples]
    records = [(file, found) for file, found in records if found.get("kind") == SCORES]
    if not (records or (table.files and table.has(names[:1]))):
        return None
    where, next_name = table.files[0].file, f"PC{len(names) + 1}"
    if table.has(columns) and not (records and "PC1" in columns):
        if "PC1" in columns and table.has(names) and not table.has((next_name,)):
            raise InputError(
                f"the model's own columns are PC1, ..., so {where} may hold rows or scores; rename them"
            )
        return None
    if table.has((next_name,)):
        raise InputError(
            f"{where} has {next_name}, and the model has {len(names)} components: these are another "
            "model's scores"
        )
    whitened, own = scorer.scoring.whiten, record(scorer, None)
    for file, found in records:
        if found["model"] != own["model"]:
            raise InputError(f"{file} holds another model's scores; give the model that wrote it")
        if found["normalize"]:
            raise InputError(
                f"{file} was written with --normalize, which loses each row's length; give the rows instead"
            )
        if whitened not in (None, found["whiten"]):
            raise InputError(
                f"{file} holds scores that are{' not' * whitened} whitened; leave out "
                f"--{'no-' * (not whitened)}whiten, "
                "and give only files that were written alike"
            )
        whitened = found["whiten"]
        names = tuple(f"{found['vector']}[{i}]" for i in range(len(names))) if found["vector"] else names
    table.require(names)
    if whitened is None and _look_whitened(session, scorer):
        raise InputError(
            f"the scores in {where} have variances near 1, as whitened ones do; pass --whiten, or --no-whiten"
        )
    return Scores(names, bool(whitened))


def _look_whitened(session: Session, scorer: Scorer) -> bool:
    """Text cannot say. Is a sample far likelier under variances of 1 than under the model's?"""
    projection, k = scorer.projection, min(scorer.projection.k, len(scorer.score_names))  # groups differ in k
    request = session.request(scorer.score_names[:k], ())
    T = dense(session.explained(lambda: sampling.sample(session.table, request, lambda rows: None)))
    variances, real = projection.score_variances[:k], projection.whitening[:k] > 0
    squares, variances = np.square(T[~np.isnan(T).any(axis=1)])[:, real], variances[real]
    return bool((squares / variances + np.log(variances) - squares).sum() / 2 > CLEARLY)
