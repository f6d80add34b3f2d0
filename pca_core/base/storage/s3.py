"""S3 through Arrow's client. boto3 does what Arrow cannot: `//` in keys, large copies, conditional puts."""

from __future__ import annotations

import os
import random
import re
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from pyarrow import fs

from pca_core.base.errors import InputError, require_extra
from pca_core.base.storage.places import Entry, parts, ranged_file

MAX_COPY_BYTES = 5 << 30  # AWS's limit for one CopyObject, which is Arrow's move
ATTEMPTS = 8  # with waits that double, so a burst of throttling may last over half a minute


class S3:
    def __init__(self, bucket: str) -> None:
        # A bare S3FileSystem ignores the endpoint variables, and asks AWS itself for the region.
        self._endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
        region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
        self._attempts = _attempts()
        with _naming(f"s3://{bucket}"):
            self._region = (region or "us-east-1") if self._endpoint else fs.resolve_s3_region(bucket)
            if self._endpoint:
                self._require_answer(bucket)
        self._files = self._connect(self._attempts)

    def info(self, uri: str) -> Entry | None:
        """An empty object beside keys under its name is a folder's marker."""
        if "//" in _path(uri):
            below = self._list(f"s3://{_path(uri).partition('//')[0]}", deep=True)
            return next((entry for entry in below if entry.uri == uri), None)
        with _naming(uri):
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
            with _naming(uri):
                file = self._files.open_input_file(_path(uri))
            return ranged_file(file.size(), partial(self._read, uri, file))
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
        with _naming(uri):
            return list(map(_entry, self._files.get_file_info(selector)))

    def _read(self, uri: str, file: Any, offset: int, count: int) -> bytes:
        """Arrow cannot tell, and so does not retry, a refusal that is longer than the bytes asked for."""
        with _naming(uri):
            for attempt in range(self._attempts):
                time.sleep(attempt and random.uniform(0, min(2 ** (attempt - 1), 20)))
                try:
                    return file.read_at(count, offset)
                except OSError as error:
                    if "Failed to flush response stream" not in str(error):
                        raise
            raise OSError(f"AWS Error: a read was refused {self._attempts} times")

    def _connect(self, attempts: int) -> Any:
        retries = fs.AwsStandardS3RetryStrategy(max_attempts=attempts)
        return fs.S3FileSystem(region=self._region, endpoint_override=self._endpoint, retry_strategy=retries)

    def _require_answer(self, bucket: str) -> None:
        """A mistyped endpoint is not worth the wait that throttling is."""
        try:
            self._connect(attempts=2).get_file_info(bucket)
        except OSError as error:
            if "NETWORK_CONNECTION" in str(error):
                raise ConnectionError(
                    f"cannot reach {self._endpoint} ({str(error).rpartition(': ')[2]})"
                ) from None

    @contextmanager
    def _boto3(self, purpose: str) -> Iterator[Any]:
        require_extra("emr", purpose, "boto3")
        import boto3
        from botocore.config import Config

        retries = Config(retries={"mode": "standard", "total_max_attempts": self._attempts})
        with _os_errors(purpose):
            yield boto3.Session().client("s3", self._region, endpoint_url=self._endpoint, config=retries)


def _attempts() -> int:
    given = os.environ.get("AWS_MAX_ATTEMPTS") or str(ATTEMPTS)
    if not (given.isdecimal() and 0 < int(given) < 1 << 31):
        raise InputError(f"AWS_MAX_ATTEMPTS must be a whole number of 1 or more, not {given!r}")
    return int(given)


@contextmanager
def _naming(uri: str) -> Iterator[None]:
    """Arrow's errors name the object in several ways, or not at all."""
    try:
        yield
    except FileNotFoundError:
        raise
    except OSError as error:
        text = re.sub("^When .*?: (?=AWS Error)", "", str(error))
        raise (PermissionError if "ACCESS_DENIED" in text else type(error))(f"{uri}: {text}") from None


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
