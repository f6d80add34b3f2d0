"""Write one HTML file of plots and tables, which works offline."""

from __future__ import annotations

import logging
from argparse import Namespace
from dataclasses import fields

import jobs
from jobs.cli import models
from jobs.cli.arguments import Parser
from jobs.driver.scoring import Gaps
from pca_core import report
from pca_core.base.look import Look
from pca_core.tables.reading import Reading


def configure(parser: Parser) -> None:
    models.configure(parser)
    parser.add_output("FILE.html", "the report to write")
    parser.add_argument(
        "--data", nargs="+", metavar="INPUT", help="rows for the score plots and the outliers"
    )
    parser.add_argument("--title", default=report.TITLE, metavar="TEXT", help="the report's heading")
    parser.add_options(Look, Gaps, Reading)


def run(arguments: Namespace) -> None:
    report.require_libraries()
    keywords = arguments.keywords
    report.require_place(arguments.output, overwrite := keywords.pop("overwrite", False))
    look = {spec.name: keywords.pop(spec.name) for spec in fields(Look) if spec.name in keywords}
    model, columns = models.chosen(arguments), (*Look.of(look).columns, *(member := models.member(arguments)))
    rows = jobs.sample(model, arguments.data, columns, **keywords) if arguments.data else None
    rows = rows and rows.having(member, model.recipe.intake.na_values)
    report.write(model, arguments.output, rows, arguments.title, overwrite, **look)
    logging.getLogger("mrpca").info("Wrote %s", arguments.output)
