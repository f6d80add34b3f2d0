"""A client for each name service, and its errors as one line."""

from __future__ import annotations

import errno
import os
import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from pca_core.base.errors import InputError, require_extra
from pca_core.base.storage.hdfs import config
from pca_core.base.storage.places import parts

CONNECT_SECONDS = 5
# With no other NameNode to fail over to, the client would still wait three minutes for one.
_ALONE = {"dfs.client.failover.max.attempts": "4", "dfs.client.failover.sleep.base.millis": "200"}
_KINDS = {
    "AccessControlException|AuthorizationException|InvalidToken": PermissionError,
    "FileNotFoundException": FileNotFoundError,
    "FileAlreadyExistsException": FileExistsError,
}


@contextmanager
def at(uri: str) -> Iterator[tuple[Any, str]]:
    """The client for a place, and the place's path there."""
    _, service, path = parts(config.locate(uri))
    if ":" in path:
        raise InputError(f"{path}: HDFS forbids a colon in a name")
    client = _client(service)
    with explained(uri, service):
        yield client, path or "/"


@contextmanager
def explained(uri: str, service: str) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        if not isinstance(error, RuntimeError | OSError) and type(error).__name__ != "PanicException":
            raise
        plain = _plain(error, uri, service)
        plain.errno = errno.EIO  # by which a reader tells it from damage in a file
        raise plain from None


def _plain(error: BaseException, uri: str, service: str) -> OSError:
    """Without the Java trace, and without the Rust around it."""
    text = re.split(r"\\n|\n", str(error))[0]
    if re.search("GSSAPI|SASL", text):
        return PermissionError(f"{uri}: Kerberos did not let us in to {service}; run kinit ({text[:200]})")
    if java := re.search(r"([\w$]+(?:Exception|InvalidToken))\W+(.*)", text):
        kind = next((kind for names, kind in _KINDS.items() if re.search(names, java[1])), OSError)
        return kind(f"{uri}: " + java[2].replace('\\"', '"').removesuffix('")'))
    if isinstance(error, FileNotFoundError | FileExistsError):
        return type(error)(f"{uri}: {'no such file' if isinstance(error, FileNotFoundError) else 'exists'}")
    return OSError(f"{uri}: HDFS at {service} failed: {text}")


@cache
def _client(service: str) -> Any:
    require_extra("hadoop", "hdfs://", "hdfs_native")
    from hdfs_native import Client

    conf, namenodes = dict(config.settings()), config.namenodes(service)
    first = _answering(list(namenodes.values()) or [service])
    if namenodes:
        conf |= {f"dfs.namenode.rpc-address.{service}.{name}": x for name, x in namenodes.items()}
        conf[f"dfs.ha.namenodes.{service}"] = ",".join(sorted(namenodes, key=lambda x: namenodes[x] != first))
    url = f"hdfs://{service if namenodes else _as_in_token(service)}"
    with explained(url, service):
        return Client(url, conf | ({} if namenodes else _ALONE), config_dir=os.devnull)


def _answering(addresses: list[str]) -> str:
    failures = []
    for address in addresses:
        host, _, port = address.rpartition(":")
        try:
            socket.create_connection((host.strip("[]"), int(port)), CONNECT_SECONDS).close()
            return address
        except (OSError, OverflowError, UnicodeError) as error:
            failures.append(f"{address} ({getattr(error, 'strerror', None) or error})")
    raise ConnectionError(f"cannot reach the NameNode at {' or '.join(failures)}")


def _as_in_token(address: str) -> str:
    """Hadoop names a delegation token IP:PORT, and the client looks for one named as it was told."""
    host, _, port = address.rpartition(":")
    with suppress(KeyError, OSError):
        tokens = Path(os.environ["HADOOP_TOKEN_FILE_LOCATION"]).read_bytes()
        name, _, numbers = socket.gethostbyname_ex(host)
        spellings = (f"{x}:{port}" for x in (host, *numbers, name))
        return next((x for x in spellings if bytes([len(x)]) + x.encode() in tokens), address)
    return address
