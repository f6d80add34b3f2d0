"""The usual mrjob launch, `python -m jobs.mr_summarize -r hadoop INPUT > summary`, ends up here."""

from __future__ import annotations

import sys
from argparse import Namespace

import jobs
from jobs.cli import main, transform
from jobs.cli.arguments import Parser
from jobs.runners.launch import Launch
from pca_core.base import codec, storage
from pca_core.base.options import Replacing
from pca_core.base.storage import guard
from pca_core.methods.base import Options
from pca_core.stored import files
from pca_core.tables.reading import Reading


def configure_summarize(parser: Parser) -> None:
    parser.add_inputs("*")
    parser.add_argument("-o", "--output-dir", help="a new folder for the summary (default: standard output)")
    parser.add_options(*Options.GROUPS, Reading, Launch)


def summarize(arguments: Namespace) -> None:
    if arguments.output_dir:
        guard.require_new_folder(storage.resolve(arguments.output_dir))
    digest = jobs.summarize(arguments.inputs or ["-"], **arguments.keywords)
    lines = b"".join(tile + b"\n" for tile in codec.tiles(files.encode(digest)))
    if arguments.output_dir:
        storage.write(
            f"{storage.resolve(arguments.output_dir)}/part-00000", lines, digest.summarizer.holds_rows
        )
    else:
        sys.stdout.buffer.write(lines)


def configure_transform(parser: Parser) -> None:
    parser.add_inputs()
    parser.add_argument("--model", required=True, metavar="MODEL")
    parser.add_argument("-o", "--output-dir", dest="output", required=True, metavar="OUT", help=transform.OUT)
    parser.add_options(Replacing)
    transform.add_options(parser)


JOBS = {"summarize": (configure_summarize, summarize), "transform": (configure_transform, transform.run)}

if __name__ == "__main__":
    _, job, *argv = sys.argv
    sys.exit(main.execute(f"python -m jobs.mr_{job}", None, *JOBS[job], argv))
