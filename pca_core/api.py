"""The library's verbs, and the model that they return."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import fields, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from pca_core import export, methods
from pca_core.analysis import loadings, results
from pca_core.base import notes, storage
from pca_core.base.arrays import Matrix, Vector, plain_count
from pca_core.base.codec import Archive
from pca_core.base.errors import InputError, require_extra
from pca_core.base.keywords import verb
from pca_core.base.look import Look
from pca_core.base.names import Names
from pca_core.base.options import Analysis, Scoring, parse, refuse_unknown
from pca_core.base.storage import Path
from pca_core.export import sklearn
from pca_core.methods import alarms
from pca_core.methods.base import Options
from pca_core.methods.groups import Groups, key_of
from pca_core.models import alignment
from pca_core.models.rotation import Rotation
from pca_core.models.solution import Solution
from pca_core.stored import files
from pca_core.summaries.digest import Digest
from pca_core.tables import frames, held

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from pca_core.base import typed


class Model(Solution):
    """A fitted PCA. It is immutable, and keeps its summary to be merged or cut again without the data."""

    @classmethod
    def of_solution(cls, solution: Solution) -> Model:
        return cls(*(getattr(solution, field.name) for field in fields(Solution)))

    @classmethod
    def announced(cls, solution: Solution) -> Model:
        """A new one, whose notes its maker is yet to hear."""
        notes.tell(solution.notes, notes.ModelNote)
        return cls.of_solution(solution)

    def __repr__(self) -> str:
        share = self.explained_variance_ratio[: self.n_components].sum()
        return f"<Model: {self.n_components} components of {len(self.columns)} columns, {share:.1%}>"

    def _repr_html_(self) -> str:
        from pca_core.report import card

        return card.html(self)

    def __reduce__(self) -> tuple[Callable[..., Model], tuple[bytes]]:
        """For multiprocessing and joblib: an open file cannot travel."""
        return _decoded, (files.encode(self),)

    @property
    def n_samples(self) -> float:
        return plain_count(self.projection.n_samples)

    @property
    def columns(self) -> Names:
        return self.projection.columns

    @property
    def mean(self) -> Vector:
        return self.projection.scaling.mean

    @property
    def scale(self) -> Vector:
        return self.projection.scaling.scale

    @property
    def n_components(self) -> int:
        return self.projection.k

    @property
    def components(self) -> Matrix:
        """(k, p) orthonormal, and never rotated. For a kernel, (k, m): each landmark's scores."""
        return self.projection.components

    @property
    def eigenvalues(self) -> Vector:
        """All that were computed, descending."""
        return self.projection.eigenvalues

    @property
    def explained_variance_ratio(self) -> Vector:
        return self.projection.shares

    @property
    def total_variance(self) -> float:
        return self.projection.total_variance

    @property
    def rotation(self) -> Rotation | None:
        return self.projection.rotation

    @property
    @verb()
    def loadings(self) -> Matrix:
        """(p, k) each column's correlation with each score; under promax, its standardised coefficient."""
        return loadings.pattern(self.projection)

    @property
    @verb()
    def communalities(self) -> Vector:
        """(p,) the share of each column's variance that the kept components explain."""
        return loadings.communalities(self.projection)

    @property
    def landmarks(self) -> Matrix:
        """A kernel model's, in the input's units."""
        return self.recipe.undo(self.projection.landmarks)  # type: ignore[attr-defined]

    @cached_property
    def groups(self) -> dict[str, Model]:
        """Under `by`, each group's model, by its values joined with commas. This one is of all the rows."""
        return {key: Model.of_solution(found) for key, found in Groups(self).items()}

    @verb()
    def group(self, key: Any) -> Model:
        """One group's model: `model.group("Adelie")`, or `model.group(("Adelie", 2008))`."""
        values = key if isinstance(key, tuple) else (key,)
        return Model.of_solution(Groups(self).named(key_of(tuple(map(str, values)))))

    @verb()
    def table(self, name: str) -> Any:
        """A table of `mrpca show --csv` as a pandas frame: "variance", "loadings", "contributions", ..."""
        if name not in results.TABLES:
            raise InputError(f"there is no table {name!r}; the tables are {', '.join(results.TABLES)}")
        require_extra("notebook", "a labelled table", "pandas")
        return frames.to_pandas(results.TABLES[name](self))

    @verb(Look)
    def plot(self, name: str, data: Any = None, ax: Any = None, **look: Unpack[typed.Plot]) -> Any:
        """Draw one of `report.PLOTS` on Matplotlib axes, and return them. Those of rows need `data`."""
        from pca_core import report

        return report.plot(self, name, ax, data, **look)

    @verb(Scoring)
    def transform(self, data: Any, **scoring: Unpack[typed.Transform]) -> Any:
        """The scores of an array, a sparse matrix, a data frame or an Arrow table, in the same form."""
        absent = partial(held.absent, data, self.projection.scaling.numeric)
        return held.scored(methods.scorer(self, parse(scoring, Scoring)[0], absent), data)

    @verb()
    def impute(self, data: Any) -> Any:
        """A copy of a table, with each gap at the value that its row's other cells predict."""
        return held.imputed(methods.imputer(self), data)

    @verb()
    def calibrate(self, data: Any) -> Model:
        """The same model, with outlier limits from every one of these ordinary, new rows."""
        source_of, absent = (
            partial(held.source_for, data, self.recipe),
            partial(held.absent, data, self.projection.scaling.numeric),
        )
        return Model.of_solution(alarms.calibrated(self, source_of, absent))

    @verb()
    def outlier_limits(self, alpha: float = 0.01) -> alarms.Bounds:
        """The `T2` and the `Q`, one of which a share `alpha` of ordinary new rows pass, and their `basis`."""
        return methods.limits(self, Scoring(outliers=True, alpha=alpha).alpha)

    @verb()
    def inverse_transform(self, scores: Any, whiten: bool = False) -> Any:
        """Rows in their original units, from their scores."""
        return held.unscored(methods.scorer(self, Scoring(whiten=whiten)), scores)

    @verb()
    def save(self, path: Path, overwrite: bool = False) -> None:
        """Write atomically, to a local path or an hdfs:// or s3:// URI. A model replaces only a model."""
        files.write(self, files.require_place_for_model(path, overwrite))

    @verb(export.Exporting, export.Query)
    def export(
        self, path: Path | None = None, overwrite: bool = False, **options: Unpack[typed.Export]
    ) -> Any:
        """Write the model as JSON, SQL or ONNX, which score without mrpca. With no `path`, return that."""
        return (
            export.exported(self, **options)
            if path is None
            else export.write(self, path, overwrite, **options)
        )

    @verb()
    def to_sklearn(self, whiten: bool = False) -> Any:
        """A fitted, frozen scikit-learn pipeline that gives the same scores, and loads without mrpca."""
        return sklearn.pipeline(self, whiten)

    def with_signs_of(self, previous: Model) -> Model:
        """The same model, with each component flipped if it points away from `previous`'s of that number."""
        return replace(self, projection=alignment.following(self.projection, previous.projection))


@verb(*Options.GROUPS, weights="str | ArrayLike | None")
def fit(data: Any, **options: Unpack[typed.Fit]) -> Model:
    """PCA of an array, a sparse matrix, a data frame, an Arrow table, or a list or iterator of them.

    A Polars lazy frame, a DuckDB relation and a Spark frame are streamed. `weights` may be an array.
    """
    refuse_unknown(options, *Options.GROUPS)
    settings = Options.of(options)
    return Model.announced(methods.fit(held.source(data, settings), settings))


@verb(Analysis)
def solve(*sources: Model | Digest | Path, **analysis: Unpack[typed.Solve]) -> Model:
    """Add models or summaries, or files of them, and solve again without the data.

    The first one's analysis holds, but for the keywords given: `components=3`, `scale=False`, ...
    """
    if not sources:
        raise InputError("solve needs at least one model or summary")
    first = _found(sources[0])
    digest = _total(first, sources[1:])
    solution = methods.solve(replace(digest, analysis=digest.analysis.but(**analysis)))
    if isinstance(first, Solution) and len(sources) == 1:
        solution = methods.keeping_limits(solution, first)
    return Model.announced(solution)


@verb()
def load(path: Path) -> Model:
    """Open a saved model, from a local path or an hdfs:// or s3:// URI."""
    if not isinstance(found := _found(path), Solution):
        raise InputError(f"{path} is a summary; `mrpca solve` makes a model of it")
    return Model.of_solution(found)


def _found(source: Solution | Digest | Path) -> Solution | Digest:
    return source if isinstance(source, Solution | Digest) else files.read(storage.resolve(source))


def _total(first: Solution | Digest, others: Iterable[Model | Digest | Path]) -> Digest:
    def digest_of(found: Solution | Digest) -> Digest:
        return (found if isinstance(found, Digest) else found.digest).traced()

    total = digest_of(first)
    for number, source in enumerate(others, 2):
        digest = digest_of(_found(source))
        before, total = total.sources, total + digest
        if np.isin(digest.sources, before).any():
            name = f"source {number}" if isinstance(source, Solution | Digest) else storage.shown(str(source))
            raise InputError(f"{name} has rows that an earlier source has too, and they would count twice")
    return total


def _decoded(data: bytes) -> Model:
    found: Any = files.value_of(Archive(data))
    return Model.of_solution(found)
