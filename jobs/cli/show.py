"""Print a model: its variance, loadings, communalities, KMO and Bartlett's test."""

from __future__ import annotations

import json
import sys
from argparse import Namespace

from jobs.cli import models, text
from jobs.cli.arguments import Parser
from pca_core.analysis import results
from pca_core.tables import frames
from pca_core.tables.delimited.writer import to_csv


def configure(parser: Parser) -> None:
    models.configure(parser)
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="everything, for programs")
    form.add_argument(
        "--csv", choices=results.TABLES, metavar="TABLE", help=f"one whole table: {', '.join(results.TABLES)}"
    )


def run(arguments: Namespace) -> None:
    model = models.chosen(arguments)
    if arguments.csv:
        sys.stdout.buffer.write(to_csv(frames.labelled(results.TABLES[arguments.csv](model))))
    else:
        print(json.dumps(results.describe(model), allow_nan=False) if arguments.json else text.details(model))
