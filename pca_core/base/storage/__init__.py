"""Bytes at a local path, or at an hdfs:// or s3:// URI. Credentials come only from the environment."""

from __future__ import annotations

import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

from pca_core.base.errors import InputError

_URI = re.compile(r"([A-Za-z][A-Za-z0-9+]+)://([^/]*)(.*)", re.DOTALL)


def resolve(path: str | os.PathLike[str]) -> str:
    """The one spelling of a place: an absolute path, or a URI. Nothing in it is percent-encoded."""
    if not isinstance(path, str | os.PathLike) or not (text := os.fspath(path)):
        raise InputError(f"{path!r:.40} is not a path")
    if not (match := _URI.fullmatch(text)):
        return os.path.abspath(os.path.expanduser(text))
    scheme, host, rest = match[1].lower(), match[2], re.sub("/+", "/", match[3]).rstrip("/")
    if "@" in text.partition("://")[2].partition("/")[0] or (scheme.startswith("s3") and ":" in host):
        raise InputError(f"a {scheme}:// URI must not hold credentials; put them in the environment")
    if scheme == "file":
        return rest or "/"
    if scheme not in ("hdfs", "s3", "s3a", "s3n"):
        raise InputError(f"{scheme}:// is not supported; use a local path, hdfs:// or s3://")
    return f"{'hdfs' if scheme == 'hdfs' else 's3'}://{host}{rest}"


def is_local(uri: str) -> bool:
    return not _URI.fullmatch(uri)


def path_of(uri: str) -> str:
    """A place without its scheme and host."""
    return match[3] if (match := _URI.fullmatch(uri)) else uri


def shown(uri: str) -> str:
    """A place as a message names it: relative, if it is under the working directory."""
    with suppress(OSError):
        return uri.removeprefix(os.getcwd() + os.sep)
    return uri


def filesystem(uri: str) -> tuple[Any, str]:
    """The pyarrow filesystem that holds a place, and the path within it."""
    if not (match := _URI.fullmatch(uri)):
        return _filesystem("", ""), uri
    scheme, host, path = match.groups()
    return (_filesystem(scheme, host), host + path if scheme == "s3" else path or "/")


@cache
def _filesystem(scheme: str, host: str) -> Any:
    from pyarrow import fs

    if scheme == "s3":
        # A bare S3FileSystem ignores the endpoint variables, and asks AWS itself for the region.
        endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
        region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
        region = (region or "us-east-1") if endpoint else fs.resolve_s3_region(host)
        return fs.S3FileSystem(region=region, endpoint_override=endpoint)
    if scheme == "hdfs":
        from pca_core.base.storage.hdfs import connect

        return connect(host)
    return fs.LocalFileSystem()


def open_file(uri: str) -> Any:
    """A seekable pyarrow file."""
    try:
        files, path = filesystem(uri)
        return files.open_input_file(path)
    except FileNotFoundError:
        raise InputError(f"{shown(uri)}: no such file") from None
    except PermissionError:
        raise InputError(f"{shown(uri)}: no permission to read it") from None
    except OSError as error:
        if is_local(uri):
            raise InputError(f"{shown(uri)}: {'is a folder' if os.path.isdir(uri) else error}") from None
        raise


def read(uri: str) -> bytes:
    with open_file(uri) as file:
        return file.read()


def create(uri: str) -> Any:
    """A pyarrow stream to a new file, whose folder is made if need be."""
    make_folder(uri.rpartition("/")[0] or "/")
    files, path = filesystem(uri)
    return files.open_output_stream(path, compression=None)


def make_folder(uri: str, private: bool = False) -> None:
    """S3 has no folders. `private` keeps other users out of a new one."""
    if is_local(uri):
        os.makedirs(uri, 0o700 if private else 0o777, exist_ok=True)
    elif not uri.startswith("s3://"):
        files, path = filesystem(uri)
        files.create_dir(path)
        if private:
            files.handler.set_mode(path, 0o700)


def beside(uri: str) -> str:
    """A fresh hidden name next to a place, which no listing takes for input."""
    folder, _, name = (os.path.realpath(uri) if is_local(uri) else uri).rpartition("/")
    return f"{folder}/.{name[:64]}.{uuid.uuid4().hex[:12]}.tmp"


@contextmanager
def replacing(uri: str) -> Iterator[Any]:
    """A stream that takes the place of `uri`, whole and durably, only if the block ends well."""
    draft = beside(uri)
    try:
        with create(draft) as stream:
            yield stream
        commit(draft, uri)
    except BaseException:
        with suppress(OSError):
            remove(draft)
        raise


def commit(draft: str, uri: str) -> None:
    """Put a finished file in the place of `uri`, atomically and durably. A link and a mode are kept."""
    if not is_local(uri):
        move(draft, uri)
        return
    if os.path.exists(target := os.path.realpath(uri)):
        if not os.path.isfile(target):
            raise InputError(f"{shown(uri)} is a folder or a device, and cannot be replaced by a file")
        os.chmod(draft, os.stat(target).st_mode)
    _sync(draft)
    move(draft, target)
    _sync(os.path.dirname(target))


def write(uri: str, data: bytes) -> None:
    with replacing(uri) as stream:
        stream.write(data)


def copy(source: str, stream: Any) -> None:
    with open_file(source) as file:
        while data := file.read_buffer(8 << 20):
            stream.write(data)


def move(source: str, target: str) -> None:
    """A rename where there is one, and otherwise an atomic copy."""
    (files, path), (target_files, target_path) = filesystem(source), filesystem(target)
    if files is target_files:
        files.move(path, target_path)
    else:
        with replacing(target) as stream:
            copy(source, stream)


def info(uri: str) -> Any:
    files, path = filesystem(uri)
    return files.get_file_info(path)


def is_folder(uri: str) -> bool:
    return info(uri).type.name == "Directory"


def children(uri: str) -> list[Any]:
    """The pyarrow FileInfo of each entry of a folder; none if there is no such folder."""
    from pyarrow.fs import FileSelector

    files, path = filesystem(uri)
    if is_local(uri):  # a selector would pass over a broken link in silence
        return files.get_file_info([entry.path for entry in os.scandir(uri)] if os.path.isdir(uri) else [])
    return files.get_file_info(FileSelector(path, allow_not_found=True))


def remove(uri: str) -> None:
    """Remove a file or a whole folder, if it is there."""
    files, path = filesystem(uri)
    with suppress(FileNotFoundError):
        files.delete_dir(path) if is_folder(uri) else files.delete_file(path)


def _sync(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
