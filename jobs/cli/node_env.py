"""Pack the Python that a cluster's nodes run."""

from __future__ import annotations

from argparse import Namespace

from jobs.cli.arguments import Parser
from pca_core.base.errors import InputError


def configure(parser: Parser) -> None:
    parser.add_argument("file", metavar="FILE", help="the archive to write")


def run(arguments: Namespace) -> None:
    raise InputError("run `make node-env` in a checkout")
