"""Print a model."""

from __future__ import annotations

import json
from argparse import Namespace

import pca_core
from jobs.cli import text
from jobs.cli.arguments import Parser
from pca_core import results


def configure(parser: Parser) -> None:
    parser.add_model()
    parser.add_argument("--json", action="store_true", help="everything, for programs")


def run(arguments: Namespace) -> None:
    model = pca_core.load(arguments.model)
    print(json.dumps(results.describe(model)) if arguments.json else text.overview(model))
