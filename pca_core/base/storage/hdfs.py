"""HDFS as a pyarrow filesystem. pyarrow's own client needs libhdfs and a JVM; hdfs-native needs neither."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
from pyarrow import fs

from pca_core.base.errors import InputError


def connect(host: str) -> Any:
    """`host` is a NameNode, a name service, or "" for the configured default."""
    try:
        from hdfs_native import Client
    except ImportError:
        raise InputError("hdfs:// needs the hdfs-native package, which the 'hadoop' extra installs") from None
    try:
        return fs.PyFileSystem(_Handler(Client(f"hdfs://{host}" if host else None)))
    except RuntimeError as error:
        raise InputError(
            f"cannot find hdfs://{host} ({error}); set HADOOP_CONF_DIR, or give host:port"
        ) from None


@contextmanager
def _os_errors(path: str) -> Iterator[None]:
    """The client's errors, without their Java traces."""
    if ":" in path:
        raise InputError(f"{path}: HDFS forbids a colon in a name")
    try:
        yield
    except (RuntimeError, OSError) as error:
        kind = type(error) if isinstance(error, OSError) else OSError
        raise kind(f"HDFS: {path}: {str(error).partition(chr(10))[0]}") from None


class _Reader(io.RawIOBase):
    """The client's reader panics past the end of a file, where Arrow expects a short read."""

    def __init__(self, reader: Any, path: str) -> None:
        self._reader, self._path, self._position = reader, path, 0

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, len(self._reader))[whence]
        return self._position

    def read(self, size: int = -1) -> bytes:
        left = len(self._reader) - self._position
        if (size := left if size < 0 else min(size, left)) <= 0:
            return b""
        with _os_errors(self._path):
            data = self._reader.read_range(self._position, size)
        self._position += size
        return data


class _Writer(io.RawIOBase):
    def __init__(self, writer: Any, path: str) -> None:
        self._writer, self._path = writer, path

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        with _os_errors(self._path):
            return self._writer.write(bytes(data))

    def close(self) -> None:
        if not self.closed:
            super().close()
            with _os_errors(self._path):
                self._writer.close()


class _Handler(fs.FileSystemHandler):
    """The operations that `storage` uses."""

    def __init__(self, client: Any) -> None:
        self._client = client

    def get_type_name(self) -> str:
        return "hdfs-native"

    def normalize_path(self, path: str) -> str:
        return path

    def get_file_info(self, paths: list[str]) -> list[Any]:
        (path,) = paths
        try:
            with _os_errors(path):
                return [_info(self._client.get_file_info(path))]
        except FileNotFoundError:
            return [fs.FileInfo(path, fs.FileType.NotFound)]

    def get_file_info_selector(self, selector: Any) -> list[Any]:
        try:
            with _os_errors(selector.base_dir):
                return list(map(_info, self._client.list_status(selector.base_dir)))
        except FileNotFoundError:
            return []

    def open_input_file(self, path: str) -> Any:
        with _os_errors(path):
            return pa.PythonFile(_Reader(self._client.read(path), path), mode="r")

    def open_output_stream(self, path: str, metadata: Any) -> Any:
        with _os_errors(path):
            return pa.PythonFile(_Writer(self._client.create(path), path), mode="w")

    def create_dir(self, path: str, recursive: bool) -> None:
        with _os_errors(path):
            self._client.mkdirs(path, create_parent=recursive)

    def set_mode(self, path: str, mode: int) -> None:
        with _os_errors(path):
            self._client.set_permission(path, mode)

    def move(self, src: str, dest: str) -> None:
        with _os_errors(dest):
            self._client.rename(src, dest, overwrite=True)

    def delete_dir(self, path: str) -> None:
        with _os_errors(path):
            self._client.delete(path, recursive=True)

    delete_file = delete_dir

    def _unused(self, *args: Any, **kwargs: Any) -> None:
        raise NotImplementedError

    copy_file = delete_dir_contents = delete_root_dir_contents = open_append_stream = open_input_stream = (
        _unused
    )


def _info(status: Any) -> Any:
    kind = fs.FileType.Directory if status.isdir else fs.FileType.File
    return fs.FileInfo(status.path, kind, size=status.length, mtime_ns=status.modification_time * 1_000_000)
