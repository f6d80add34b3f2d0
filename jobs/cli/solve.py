"""Add summaries or models, and solve without the data. Options not given are the first source's."""

from __future__ import annotations

from argparse import Namespace

import pca_core
from jobs.cli import text
from jobs.cli.arguments import Parser
from jobs.driver.inputs import require_no_input
from pca_core.base import storage
from pca_core.base.options import Analysis
from pca_core.stored import files
from pca_core.tables.listing import list_files


def configure(parser: Parser) -> None:
    parser.add_argument(
        "sources", nargs="+", metavar="SOURCE", help="a model or summary, or a folder or glob"
    )
    parser.add_output("MODEL", "the model file to write")
    parser.add_options(Analysis)


def run(arguments: Namespace) -> None:
    sources = list_files(arguments.sources)
    require_no_input(storage.resolve(arguments.output), sources)
    uri = files.require_place_for_model(arguments.output, arguments.keywords.pop("overwrite", False))
    model = pca_core.solve(*(source.uri for source in sources), **arguments.keywords)
    files.write(model, uri)
    print(text.overview(model))
