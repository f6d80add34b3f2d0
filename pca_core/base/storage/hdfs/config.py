"""Hadoop's configuration, read as Hadoop reads it: hdfs-native knows no variables, includes or defaults."""

from __future__ import annotations

import getpass
import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

from pca_core.base.errors import InputError
from pca_core.base.storage.places import parts

Settings = Mapping[str, str]

PORT = 8020
_VARIABLE = re.compile(r"\$\{([^${} ]+)\}")
_FROM_ENVIRONMENT = re.compile(r"env\.(\w+)(?:(:?)-(.*))?")
_SUBSTITUTIONS = 20  # Hadoop's limit


def program() -> str | None:
    """The `hadoop` command, if this machine has one."""
    homes = filter(None, map(os.environ.get, ("HADOOP_HOME", "HADOOP_COMMON_HOME")))
    return shutil.which("hadoop", path=os.pathsep.join([*(f"{x}/bin" for x in homes), *os.get_exec_path()]))


def settings() -> Settings:
    """In a task, the job's own settings come last: they are the launcher's, with its -D options."""
    folder = os.environ.get("HADOOP_CONF_DIR") or _usual_folder(os.environ.get("HADOOP_HOME"))
    job = [Path("job.xml")] if "mapreduce_task_attempt_id" in os.environ else []
    return _read(Path(folder, "core-site.xml"), Path(folder, "hdfs-site.xml"), *job)


def user() -> str:
    """Whom HDFS takes us for."""
    if settings().get("hadoop.security.authentication", "simple") != "simple":
        with suppress(OSError):
            said = subprocess.run(["klist"], capture_output=True, text=True, check=False).stdout
            if found := re.search(r"rincipal: ([^/@\s]+)", said):
                return os.environ.get("HADOOP_PROXY_USER") or found[1]
    return os.environ.get("HADOOP_USER_NAME") or getpass.getuser()


def locate(uri: str) -> str:
    """The same place as hdfs://HOST:PORT/PATH or hdfs://NAME-SERVICE/PATH, past any mount table."""
    scheme, host, path = parts(uri)
    mounts = _mounts(scheme, host)
    if not (above := [link for link in mounts if f"{path}/".startswith(f"{link}/")]):
        raise FileNotFoundError(f"{uri} is under none of the mount points {', '.join(sorted(mounts))}")
    scheme, host, start = parts(target := mounts[link := max(above, key=len)])
    if scheme != "hdfs" or not host:
        raise InputError(f"{uri} is mounted from {target}, which names no HDFS; give that place itself")
    return f"hdfs://{host if namenodes(host) else with_port(host)}{start.rstrip('/')}{path[len(link) :]}"


def mounted_in(uri: str) -> set[str]:
    """The names in a folder that are mount points, or lead to some."""
    scheme, host, path = parts(uri)
    below = (link[len(path) + 1 :] for link in _mounts(scheme, host) if link.startswith(f"{path}/"))
    return {rest.partition("/")[0] for rest in below}


def namenodes(service: str) -> dict[str, str]:
    """An HA name service's NameNodes and their addresses. A host has none."""
    conf = settings()
    names = re.findall(r"[^,\s]+", conf.get(f"dfs.ha.namenodes.{service}", ""))
    found = {name: conf.get(f"dfs.namenode.rpc-address.{service}.{name}") for name in names}
    return {name: with_port(address) for name, address in found.items() if address}


def with_port(host: str) -> str:
    return host if re.search(r":\d+$", host) else f"{host}:{PORT}"


def _mounts(scheme: str, host: str) -> dict[str, str]:
    """Path -> the URI that is mounted there. An empty host stands for the default file system."""
    conf = settings()
    if not host:
        default = conf.get("fs.defaultFS") or conf.get("fs.default.name") or "file:///"
        kind, named, _ = parts(default if "/" in default else f"hdfs://{default}")
        if scheme == "hdfs" and not (kind == "viewfs" or (kind == "hdfs" and named)):
            raise InputError(
                f"hdfs:/// names no NameNode, as fs.defaultFS is {default}; set HADOOP_CONF_DIR, or write "
                "hdfs://HOST:PORT/"
            )
        if kind in (scheme, "viewfs"):
            scheme, host = kind, named
    if scheme == "hdfs":
        return {"": f"hdfs://{host}"}
    table = re.escape(f"fs.viewfs.mounttable.{host or 'default'}")
    link = re.compile(table + r"\.link(?:\.(.+)|Fallback|MergeSlash)")
    if mounts := {(m[1] or "").rstrip("/"): conf[key] for key in conf if (m := link.fullmatch(key))}:
        return mounts
    raise InputError(f"viewfs://{host} has no mount table; set HADOOP_CONF_DIR")


@cache
def _usual_folder(home: str | None) -> str:
    """That of a release that was unpacked, or else that of the distributions' packages."""
    folder = f"{home or Path(program() or '/bin/hadoop').resolve().parents[1]}/etc/hadoop"
    return folder if os.path.exists(f"{folder}/core-site.xml") else "/etc/hadoop/conf"


@cache
def _read(*files: Path) -> Settings:
    """A later file overrides an earlier one, unless that says `final`."""
    raw, final = dict[str, str](), set[str]()
    for fields in (fields for file in files for fields in _properties(file)):
        if (name := fields.get("name")) and fields.get("value") and name not in final:
            raw[name] = fields["value"]
            final |= {name} if fields.get("final") == "true" else set()
    return {name: _expanded(value, raw) for name, value in raw.items()}


def _properties(file: Path) -> Iterator[dict[str, str]]:
    try:
        elements = ElementTree.parse(file).iter()
    except FileNotFoundError:
        return
    except ElementTree.ParseError as error:
        raise InputError(f"{file} is not well-formed XML: {error}") from None
    for element in elements:
        if element.tag == "property":
            yield element.attrib | {child.tag: (child.text or "").strip() for child in element}
        elif element.tag.endswith("include"):
            yield from _properties(file.parent / element.get("href", "").removeprefix("file://"))


def _expanded(text: str, raw: Settings) -> str:
    def value(found: re.Match[str]) -> str:
        if asked := _FROM_ENVIRONMENT.fullmatch(found[1]):
            given, (_, also_if_empty, default) = os.environ.get(asked[1]), asked.groups()
            if given or (given is not None and not also_if_empty):
                return given
            return found[0] if default is None else default
        if found[1] == "user.name":
            with suppress(KeyError, OSError):  # a container's user may have no name
                return getpass.getuser()
        return raw.get(found[1], found[0])

    for _ in range(_SUBSTITUTIONS):
        if text == (text := _VARIABLE.sub(value, text)):
            break
    return text
