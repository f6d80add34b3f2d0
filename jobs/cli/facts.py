"""--json: one object about a run, for a scheduler."""

from __future__ import annotations

import io
import json
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

from jobs.cli.arguments import Parser
from jobs.driver import account
from pca_core.base import notes
from pca_core.base.errors import InputError


def add_option(parser: Parser) -> None:
    parser.add_argument(
        "--json", action="store_true", help="print one JSON object about the run, and nothing else"
    )


@contextmanager
def printed(arguments: Namespace) -> Iterator[None]:
    """Under --json, the object takes the place of what the block prints."""
    if not arguments.json:
        yield
        return
    if arguments.output == "-":
        raise InputError("--json needs standard output for itself; give -o a file or a folder")
    start = time.monotonic()
    with account.kept() as done, notes.recorded() as heard, redirect_stdout(io.StringIO()):
        yield
    facts = {"rows": done.rows, "files": len(done.files), "snapshot": done.snapshot}
    print(
        json.dumps(
            facts | {"seconds": round(time.monotonic() - start, 3), "notes": heard, "job_ids": done.job_ids}
        )
    )
