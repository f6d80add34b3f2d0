"""Keep K of the original columns, chosen from a regular model's matrix, without the data."""

from __future__ import annotations

import json
from argparse import Namespace
from dataclasses import asdict

from jobs.cli import models, text
from jobs.cli.arguments import Parser
from pca_core.analysis import selection


def configure(parser: Parser) -> None:
    models.configure(parser)
    parser.add_argument("--count", type=int, required=True, metavar="K", help="how many columns to keep")
    parser.add_argument(
        "--method", choices=selection.SEARCHES, default="forward", help="the search (default: forward)"
    )
    parser.add_argument("--target", metavar="COL", help="explain this column (default: all of them)")
    parser.add_argument("--json", action="store_true", help="for programs")


def run(arguments: Namespace) -> None:
    model = models.chosen(arguments)
    chosen = selection.select(model, arguments.count, arguments.method, arguments.target)
    print(json.dumps(asdict(chosen)) if arguments.json else text.selection(chosen))
