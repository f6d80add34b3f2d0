"""Write one HTML file of plots and tables, which works offline."""

from __future__ import annotations

import logging
from argparse import Namespace

import jobs
from jobs.cli import models
from jobs.cli.arguments import Parser
from jobs.driver.scoring import Gaps
from pca_core import report
from pca_core.tables.reading import Reading


def configure(parser: Parser) -> None:
    models.configure(parser)
    parser.add_output("FILE.html", "the report to write")
    parser.add_argument("--data", nargs="+", metavar="INPUT", help="rows to sample for the score plot")
    parser.add_argument("--title", default=report.TITLE, metavar="TEXT", help="the report's heading")
    parser.add_options(Gaps, Reading)


def run(arguments: Namespace) -> None:
    report.require_libraries()
    report.require_place(arguments.output, overwrite := arguments.keywords.pop("overwrite", False))
    model = models.chosen(arguments)
    rows = jobs.sample(model, arguments.data, **arguments.keywords) if arguments.data else None
    report.write(model, arguments.output, rows, arguments.title, overwrite)
    logging.getLogger("mrpca").info("Wrote %s", arguments.output)
