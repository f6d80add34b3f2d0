"""HDFS through hdfs-native. Arrow's own client needs libhdfs and a JVM; this one needs neither."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from pca_core.base.errors import InputError, require_extra
from pca_core.base.storage.places import Entry, path_of, ranged_file


class Hdfs:
    def __init__(self, host: str) -> None:
        """`host` is a NameNode, a name service, or "" for the configured default."""
        require_extra("hadoop", "hdfs://", "hdfs_native")
        from hdfs_native import Client

        self._root = f"hdfs://{host}"
        try:
            self._client = Client(self._root if host else None)
        except RuntimeError as error:
            raise InputError(
                f"cannot find hdfs://{host} ({error}); set HADOOP_CONF_DIR, or give host:port"
            ) from None

    def info(self, uri: str) -> Entry | None:
        with suppress(FileNotFoundError), _at(uri) as path:
            return self._entry(self._client.get_file_info(path))
        return None

    def children(self, uri: str, deep: bool) -> list[Entry]:
        with suppress(FileNotFoundError), _at(uri) as path:
            return list(map(self._entry, self._client.list_status(path)))
        return []

    def open(self, uri: str) -> Any:
        with _at(uri) as path:
            reader = self._client.read(path)

        def read_range(offset: int, count: int) -> bytes:
            with _at(uri):
                return reader.read_range(offset, count)

        return ranged_file(len(reader), read_range)

    def create(self, uri: str, mode: int | None) -> Any:
        with _at(uri) as path:
            writer = self._client.create(path)
            if mode is not None:
                self._client.set_permission(path, mode)
        return _Writer(writer, uri)

    def write_new(self, uri: str, data: bytes, draft: str) -> bool:
        try:
            with self.create(draft, None) as stream:
                stream.write(data)
            with _at(uri) as path:
                self._client.rename(path_of(draft), path, overwrite=False)
        except FileExistsError:
            return False
        finally:
            self.remove(draft)
        return True

    def make_folder(self, uri: str, private: bool) -> None:
        with _at(uri) as path:
            self._client.mkdirs(path, create_parent=True)
            if private:
                self._client.set_permission(path, 0o700)

    def move(self, source: str, target: str) -> None:
        with _at(target) as path:
            self._client.rename(path_of(source), path, overwrite=True)

    def remove(self, uri: str) -> None:
        with _at(uri) as path:
            self._client.delete(path, recursive=True)

    def _entry(self, status: Any) -> Entry:
        uri = self._root + status.path.rstrip("/")
        if status.isdir:
            return Entry(uri, "folder")
        return Entry(uri, "file", status.length, status.modification_time * 1_000_000)


@contextmanager
def _at(uri: str) -> Iterator[str]:
    """A place's path for the client, and the client's errors without their Java traces."""
    if ":" in (path := path_of(uri) or "/"):
        raise InputError(f"{path}: HDFS forbids a colon in a name")
    try:
        yield path
    except (RuntimeError, OSError) as error:
        kind = type(error) if isinstance(error, OSError) else OSError
        raise kind(f"HDFS: {path}: {str(error).partition(chr(10))[0]}") from None


class _Writer(io.RawIOBase):
    def __init__(self, writer: Any, uri: str) -> None:
        self._writer, self._uri = writer, uri

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        with _at(self._uri):
            return self._writer.write(bytes(data))

    def close(self) -> None:
        if not self.closed:
            super().close()
            with _at(self._uri):
                self._writer.close()
