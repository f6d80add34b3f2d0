"""Write rows in their original units, as the kept components give them. INPUT holds rows, or their scores."""

from __future__ import annotations

from argparse import Namespace

import jobs
from jobs.cli import transform
from jobs.cli.arguments import Parser


def configure(parser: Parser) -> None:
    transform.configure(parser, scoring=("whiten",))


def run(arguments: Namespace) -> None:
    transform.write(jobs.reconstruct, arguments)
