"""Files and folders under hdfs:// and viewfs://."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from pca_core.base.storage.hdfs import config
from pca_core.base.storage.hdfs.namenode import at, explained
from pca_core.base.storage.hdfs.upload import Upload
from pca_core.base.storage.places import Entry, parts, ranged_file


class Hdfs:
    def info(self, uri: str) -> Entry | None:
        if config.mounted_in(uri):
            return Entry(uri, "folder")
        with suppress(FileNotFoundError), at(uri) as (client, path):
            return _entry(uri, client.get_file_info(path))
        return None

    def children(self, uri: str, deep: bool) -> list[Entry]:
        """A mount point hides what has its name. One that leads nowhere is listed, as a broken link is."""
        found = {}
        with suppress(FileNotFoundError), at(uri) as (client, path):
            for status in client.list_status(path):
                child = uri + status.path.removeprefix(path.rstrip("/")).rstrip("/")
                found[child] = _entry(child, status)
        for child in (f"{uri}/{name}" for name in config.mounted_in(uri)):
            found[child] = self.info(child) or Entry(child, "other")
        return list(found.values())

    def open(self, uri: str) -> Any:
        with at(uri) as (client, path):
            reader = client.read(path)
        service = parts(config.locate(uri))[1]

        def read_range(offset: int, count: int) -> bytes:
            with explained(uri, service):
                return reader.read_range(offset, count)

        return ranged_file(len(reader), read_range)

    def create(self, uri: str, mode: int | None) -> Any:
        return Upload(uri, _masked(0o666) if mode is None else mode)

    def write_new(self, uri: str, data: bytes, draft: str) -> bool:
        try:
            with self.create(draft, None) as stream:
                stream.write(data)
            self.move(draft, uri, overwrite=False)
        except FileExistsError:
            return False
        finally:
            self.remove(draft)
        return True

    def make_folder(self, uri: str, private: bool) -> None:
        if not config.mounted_in(uri):
            with at(uri) as (client, path):
                client.mkdirs(path, _masked(0o777), create_parent=True)
                if private:
                    client.set_permission(path, 0o700)

    def move(self, source: str, target: str, overwrite: bool = True) -> None:
        with at(source) as (theirs, origin):
            pass
        with at(target) as (client, path):
            if client is not theirs:
                raise OSError(f"it is in another name service than {source}")
            client.rename(origin, path, overwrite)

    def remove(self, uri: str) -> None:
        with at(uri) as (client, path):
            client.delete(path, recursive=True)


def _entry(uri: str, status: Any) -> Entry:
    if status.isdir:
        return Entry(uri, "folder")
    return Entry(uri, "file", status.length, status.modification_time * 1_000_000)


def _masked(mode: int) -> int:
    umask = config.settings().get("fs.permissions.umask-mode", "")
    return mode & ~int(umask if umask.isdigit() else "022", 8)
