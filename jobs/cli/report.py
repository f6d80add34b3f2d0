"""Write one HTML file of plots and tables, which works offline."""

from __future__ import annotations

import logging
from argparse import Namespace

import jobs
import pca_core
from jobs.cli.arguments import Parser
from jobs.driver import output
from pca_core import report
from pca_core.base.options import Intake, Reading


def configure(parser: Parser) -> None:
    parser.add_model()
    parser.add_output("FILE.html", "the report to write")
    parser.add_argument("--data", nargs="+", metavar="INPUT", help="rows to sample for the score plot")
    parser.add_argument("--title", default=report.TITLE, metavar="TEXT", help="the report's heading")
    parser.add_options(Intake, only=["na_values"])
    parser.add_options(Reading)


def run(arguments: Namespace) -> None:
    report.require_libraries()
    output.require_place_for("report", (b"<!doctype html",), arguments.output)
    model = pca_core.load(arguments.model)
    rows = jobs.sample(model, arguments.data, **arguments.keywords) if arguments.data else None
    report.write(model, arguments.output, rows, arguments.title)
    logging.getLogger("mrpca").info("Wrote %s", arguments.output)
