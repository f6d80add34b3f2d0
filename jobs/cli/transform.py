"""Write each row's scores, in flat memory. Columns are matched to the model's by name."""

from __future__ import annotations

import logging
from argparse import Namespace
from collections.abc import Callable

import jobs
from jobs.cli import facts
from jobs.cli.arguments import Parser
from jobs.driver.scoring import Gaps, Shape
from jobs.runners.launch import Launch
from pca_core.base.display import counted
from pca_core.base.options import Scoring
from pca_core.tables.reading import Reading
from pca_core.tables.sink import Filing

OUT = "a .parquet, .csv or .tsv file (text may add .gz), - for standard output, or a folder of parts"


def configure(parser: Parser, scoring: tuple[str, ...] = ()) -> None:
    parser.add_model()
    parser.add_inputs()
    parser.add_output("OUT", OUT)
    add_options(parser, scoring)


def add_options(parser: Parser, scoring: tuple[str, ...] = ()) -> None:
    parser.add_options(Shape, only=["keep"] if scoring else ())
    parser.add_options(Scoring, only=scoring)
    add_file_options(parser)


def add_file_options(parser: Parser) -> None:
    parser.add_options(Filing, Gaps, Reading, Launch)
    facts.add_option(parser)


def run(arguments: Namespace) -> None:
    write(jobs.transform, arguments)


def write(verb: Callable[..., int], arguments: Namespace) -> None:
    with facts.printed(arguments):
        rows = verb(arguments.model, arguments.inputs, arguments.output, **arguments.keywords)
    logging.getLogger("mrpca").info("Wrote %s to %s", counted(rows, "row"), arguments.output)
