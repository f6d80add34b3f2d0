"""What travels between the launcher and its tasks. Both run the same code, so this is no stored format."""

from __future__ import annotations

from dataclasses import dataclass

from jobs.task.actions import Summarize
from jobs.task.mathematics import MATHEMATICS
from jobs.task.verbs import VERBS
from jobs.task.work import Outcome, Part, Work
from jobs.task.writing import CountedPart, Transform
from pca_core.base.codec import Codec
from pca_core.tables.files import File
from pca_core.tables.formats import LAYOUT_TYPES
from pca_core.tables.layout import Fault, Request, Split
from pca_core.tables.sink import WRITER_TYPES


@dataclass(frozen=True, eq=False)
class Brief:
    """The file that every task of a job is given."""

    work: Work
    threads: int
    piped: dict[str, Split]  # path -> a file that Hadoop splits and pipes in; other input is manifests
    faults: str  # the folder in which a failing task says why


WIRE = Codec.of(
    *MATHEMATICS,
    *(File, Split, Request, Fault, *LAYOUT_TYPES, *WRITER_TYPES),
    *(Brief, Work, Summarize, Transform, Outcome, Part, CountedPart, *VERBS),
)
