"""S3 through Arrow's client. boto3 does what Arrow cannot: `//` in keys, large copies, conditional puts."""

from __future__ import annotations

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pyarrow import fs

from pca_core.base.errors import require_extra
from pca_core.base.storage.places import Entry, parts, ranged_file

MAX_COPY_BYTES = 5 << 30  # AWS's limit for one CopyObject, which is Arrow's move


class S3:
    def __init__(self, bucket: str) -> None:
        # A bare S3FileSystem ignores the endpoint variables, and asks AWS itself for the region.
        self._endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
        region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
        self._region = (region or "us-east-1") if self._endpoint else fs.resolve_s3_region(bucket)
        self._files = fs.S3FileSystem(region=self._region, endpoint_override=self._endpoint)

    def info(self, uri: str) -> Entry | None:
        """An empty object beside keys under its name is a folder's marker."""
        if "//" in _path(uri):
            below = self._list(f"s3://{_path(uri).partition('//')[0]}", deep=True)
            return next((entry for entry in below if entry.uri == uri), None)
        found = self._files.get_file_info(_path(uri))
        if found.type == fs.FileType.NotFound:
            return None
        return Entry(uri, "folder") if found.size == 0 and self._list(uri, deep=False) else _entry(found)

    def children(self, uri: str, deep: bool) -> list[Entry]:
        """Keys are no tree: an object and a folder can share a name, and `a//b` counts as `a/b`."""
        if not deep:
            entries = self._list(uri, deep=False)
            if all(entry.uri != uri for entry in entries):  # a folder lists itself if a key has `//` there
                return entries
        folders: dict[str, list[Entry]] = {uri: []}
        for entry in self._list(uri, deep=True):
            if entry.kind != "file":
                continue
            folder = uri
            for name in filter(None, entry.uri[len(uri) :].split("/")[:-1]):
                above, folder = folder, f"{folder}/{name}"
                if folder not in folders:
                    folders[above].append(Entry(folder, "folder", children=folders.setdefault(folder, [])))
            folders[folder].append(entry)
        return folders[uri]

    def open(self, uri: str) -> Any:
        if "//" not in _path(uri):
            return self._files.open_input_file(_path(uri))
        purpose = f"reading {uri}, whose key holds '//',"
        with self._boto3(purpose) as client:
            size = client.head_object(**_address(uri))["ContentLength"]

        def read_range(offset: int, count: int) -> bytes:
            with _os_errors(purpose):
                found = client.get_object(**_address(uri), Range=f"bytes={offset}-{offset + count - 1}")
                return found["Body"].read()

        return ranged_file(size, read_range)

    def create(self, uri: str, mode: int | None) -> Any:
        return self._files.open_output_stream(_path(uri), compression=None)

    def write_new(self, uri: str, data: bytes, draft: str) -> bool:
        """The object is marked as ours, because a put that is tried again can find its own first try."""
        mark = {"writer": uuid.uuid4().hex}
        with self._boto3(f"creating {uri}") as client:
            while True:
                try:
                    client.put_object(**_address(uri), Body=data, IfNoneMatch="*", Metadata=mark)
                    return True
                except client.exceptions.ClientError as error:
                    if (code := error.response["Error"]["Code"]) == "PreconditionFailed":
                        return client.head_object(**_address(uri))["Metadata"] == mark
                    if code != "ConditionalRequestConflict":  # a rival's put was under way
                        raise

    def make_folder(self, uri: str, private: bool) -> None:
        """S3 has no folders."""

    def move(self, source: str, target: str) -> None:
        if self._files.get_file_info(_path(source)).size <= MAX_COPY_BYTES:
            self._files.move(_path(source), _path(target))
            return
        with self._boto3(f"publishing {target}, which is over 5 GiB,") as client:
            client.copy(_address(source), **_address(target))  # in parts, and visible only when whole
        self.remove(source)

    def remove(self, uri: str) -> None:
        if entry := self.info(uri):
            (self._files.delete_dir if entry.kind == "folder" else self._files.delete_file)(_path(uri))

    def _list(self, uri: str, deep: bool) -> list[Entry]:
        selector = fs.FileSelector(_path(uri), allow_not_found=True, recursive=deep)
        return list(map(_entry, self._files.get_file_info(selector)))

    @contextmanager
    def _boto3(self, purpose: str) -> Iterator[Any]:
        require_extra("emr", purpose, "boto3")
        import boto3

        with _os_errors(purpose):
            yield boto3.Session().client("s3", region_name=self._region, endpoint_url=self._endpoint)


@contextmanager
def _os_errors(purpose: str) -> Iterator[None]:
    from botocore.exceptions import BotoCoreError, ClientError

    try:
        yield
    except (BotoCoreError, ClientError) as error:
        raise OSError(f"{purpose} failed: {error}") from error


def _path(uri: str) -> str:
    return uri.removeprefix("s3://")


def _address(uri: str) -> dict[str, str]:
    _, bucket, path = parts(uri)
    return {"Bucket": bucket, "Key": path[1:]}


def _entry(info: Any) -> Entry:
    uri = f"s3://{info.path}"
    return Entry(uri, "file", info.size, info.mtime_ns or 0) if info.is_file else Entry(uri, "folder")
