"""Write a model as JSON, SQL or ONNX."""

from __future__ import annotations

from argparse import Namespace

from jobs.cli.arguments import Parser
from pca_core.base.errors import InputError


def configure(parser: Parser) -> None:
    parser.add_model()


def run(arguments: Namespace) -> None:
    raise InputError("use `mrpca show MODEL --json`")
