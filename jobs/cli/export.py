"""Write a model as JSON, SQL or ONNX, to score rows where mrpca is not installed."""

from __future__ import annotations

import logging
import sys
from argparse import Namespace

from jobs.cli import models
from jobs.cli.arguments import Parser
from pca_core import export


def configure(parser: Parser) -> None:
    models.configure(parser)
    parser.add_output("FILE", "the file to write, or - for standard output")
    parser.add_options(export.Exporting, export.Query)


def run(arguments: Namespace) -> None:
    model, overwrite = models.chosen(arguments), arguments.keywords.pop("overwrite", False)
    if arguments.output == "-":
        content = export.exported(model, **arguments.keywords)
        sys.stdout.buffer.write(content.encode() if isinstance(content, str) else content)
    else:
        export.write(model, arguments.output, overwrite, **arguments.keywords)
        logging.getLogger("mrpca").info("Wrote %s", arguments.output)
