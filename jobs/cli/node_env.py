"""Pack this Python and the libraries that tasks import, for nodes. `-r hadoop` does so by itself."""

from __future__ import annotations

from argparse import Namespace

from jobs.cli.arguments import Parser
from jobs.runners import node_env
from pca_core.base import storage
from pca_core.base.errors import InputError
from pca_core.base.options import Replacing
from pca_core.base.storage import guard


def configure(parser: Parser) -> None:
    parser.add_argument(
        "file", metavar="FILE", help="the .tar.gz to write: a path, or an hdfs:// or s3:// URI"
    )
    parser.add_options(Replacing)


def run(arguments: Namespace) -> None:
    if not arguments.file.endswith((".tar.gz", ".tgz")):
        raise InputError(f"{arguments.file}: end the name in .tar.gz, or the nodes will not unpack it")
    overwrite = arguments.keywords.get("overwrite", False)
    uri = guard.require_place(arguments.file, "packed Python", node_env.is_ours, overwrite)
    with storage.replacing(uri) as stream:
        node_env.pack(stream)
