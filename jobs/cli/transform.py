"""Write each row's scores, in flat memory. Columns are matched to the model's by name."""

from __future__ import annotations

import logging
from argparse import Namespace

import jobs
from jobs.cli.arguments import Parser
from jobs.driver.scoring import Gaps, Shape
from jobs.runners.launch import Launch
from pca_core.base.options import Scoring
from pca_core.tables.reading import Reading

OUT = "a .parquet, .csv or .tsv file (text may add .gz), - for standard output, or a new folder of parts"


def configure(parser: Parser, scoring: tuple[str, ...] = ()) -> None:
    parser.add_model()
    parser.add_inputs()
    parser.add_output("OUT", OUT)
    add_options(parser, scoring)


def add_options(parser: Parser, scoring: tuple[str, ...] = ()) -> None:
    parser.add_options(Shape, only=["keep"] if scoring else ())
    parser.add_options(Scoring, only=scoring)
    parser.add_options(Gaps, Reading, Launch)


def run(arguments: Namespace) -> None:
    wrote(
        jobs.transform(arguments.model, arguments.inputs, arguments.output, **arguments.keywords), arguments
    )


def wrote(rows: int, arguments: Namespace) -> None:
    logging.getLogger("mrpca").info("Wrote %s rows to %s", f"{rows:,}", arguments.output)
