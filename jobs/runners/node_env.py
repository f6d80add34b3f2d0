"""The nodes' Python: a copy of this interpreter, and of the libraries that tasks import.

Nodes need only Linux on the same architecture, with a glibc as new as this machine's. Nothing is downloaded.
"""

from __future__ import annotations

import gzip
import hashlib
import io
import logging
import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.metadata import Distribution, PackageNotFoundError, distribution
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from pca_core.base import storage
from pca_core.base.bundle import bytecode
from pca_core.base.errors import InputError

log = logging.getLogger("mrpca")

LIBRARIES = ("numpy", "scipy", "pyarrow", "threadpoolctl", "mrjob", "PyYAML", "python-calamine")
FOR_HDFS = ("hdfs-native", "typing_extensions")
SHIMS = ("standard-distutils", "standard-pipes")  # what mrjob imports, and later Pythons lack
MARK = "mrpca-node-env"  # in the gzip header
OWN_PYTHON = "give the nodes' own Python as --python-bin (see docs/hadoop.md)"

# YARN's time to unpack grows with the number of files.
_UNUSED = re.compile(
    r"__pycache__|tests?|examples|.*-packages|config-.*|sitecustomize\.py|ensurepip|idlelib|lib2to3|pydoc_data"
    r"|_?tkinter.*|turtledemo|_test.*\.so|.*flight.*|.*\.(pyi|pyx|pxd|pxi|h|c|cc|a)"
)
_GLIBC = re.compile(r"ld-linux.*|lib(c|m|mvec|dl|rt|util|pthread|resolv)\.so.*")
_CHECK = "import mrjob.job, pyarrow.csv, pyarrow.parquet, threadpoolctl, scipy.linalg as x; x.svd([[1, 2]])"
_START = """#!/bin/sh
env=$(dirname "$(dirname "$(readlink -f "$0")")")
export LD_LIBRARY_PATH="$env/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" PYTHONHOME="$env"
exec "$env/bin/interpreter" -s "$@"
"""


def installed(names: Iterable[str]) -> dict[str, Distribution]:
    found = {}
    for name in names:
        with suppress(PackageNotFoundError):  # an extra that the launcher lacks, no task can need
            found[name] = distribution(name)
    return found


def cached(folder: str) -> str:
    """The archive's URI in a folder, packed now if it is new. Nodes keep it unpacked, so it never changes."""
    versions = {name: found.version for name, found in installed(LIBRARIES + FOR_HDFS + SHIMS).items()}
    facts = sys.version, platform.machine(), platform.libc_ver(), versions, Path(__file__).read_text()
    uri = f"{folder}/{hashlib.sha256(repr(facts).encode()).hexdigest()[:16]}.tar.gz"
    storage.make_folder(folder, private=True)  # which fails on another user's: tasks run what is in it
    if not storage.info(uri):
        log.info("Packing the nodes' Python, once, as %s", uri)
        pack(data := io.BytesIO())
        storage.write_new(uri, data.getvalue())
    return uri


def is_ours(uri: str) -> bool:
    return MARK.encode() in storage.read(uri, 64)


def pack(stream: IO[bytes]) -> None:
    """Write a .tar.gz in which `bin/python` runs, wherever it is unpacked."""
    if sys.platform != "linux":
        raise InputError(f"only a Linux machine can pack a Python for the nodes; {OWN_PYTHON}")
    with TemporaryDirectory(prefix="mrpca-") as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of the libraries' syntax
        _assemble(env := Path(folder))
        check = subprocess.run([env / "bin/python", "-B", "-c", _CHECK], env={}, capture_output=True, cwd=env)
        if check.returncode:
            said = check.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise InputError(f"a copy of this Python does not run ({said}); {OWN_PYTHON}")
        with (
            gzip.GzipFile(MARK, "wb", 3, stream) as packed,
            tarfile.open(fileobj=packed, mode="w", format=tarfile.GNU_FORMAT) as archive,
        ):
            archive.add(env, ".", filter=_for_everyone)


def _assemble(env: Path) -> None:
    stdlib, version = Path(sysconfig.get_path("stdlib")), sysconfig.get_python_version()
    lib = env / sys.platlibdir / f"python{version}"
    sources = {env / "bin/interpreter": Path(getattr(sys, "_base_executable", sys.executable)).resolve()}
    sources[lib / "os.py"] = stdlib / "os.py"  # Python knows its home by this file
    for found in installed(LIBRARIES + FOR_HDFS + SHIMS).values():
        site = Path(str(found.locate_file("")))
        sources |= {lib / x.relative_to(site): x for top in _tops(found) for x in _files(site / top)}
    sources |= {lib / x.relative_to(stdlib): x for x in _files(stdlib / "lib-dynload")}
    binaries = [x for target, x in sources.items() if ".so" in x.suffixes or target.name == "interpreter"]
    sources |= {env / "lib" / x.name: x for x in _shared_libraries(binaries)}

    for target, source in sources.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.suffix == ".py":
            target.with_suffix(".pyc").write_bytes(bytecode(source))
        else:
            shutil.copy(source, target)
    with zipfile.ZipFile(lib.parent / f"python{version.replace('.', '')}.zip", "w") as archive:
        for source in (x for x in _files(stdlib) if x.suffix == ".py"):
            archive.writestr(f"{source.relative_to(stdlib)}c", bytecode(source))
    (env / "bin/python").write_text(_START)
    (env / "bin/python").chmod(0o755)


def _tops(found: Distribution) -> set[str]:
    """What a library has in site-packages. A system's packages list no files, only modules."""
    modules = (found.read_text("top_level.txt") or "").split()
    names = {*(file.parts[0] for file in found.files or ()), *modules, *(f"{x}.py" for x in modules)}
    return {name for name in names if name != ".." and not name.endswith(("-info", ".pth"))}


def _files(path: Path) -> Iterator[Path]:
    if path.is_dir():
        for child in sorted(path.iterdir()):
            if not _UNUSED.fullmatch(child.name):
                yield from _files(child)
    elif path.exists():
        yield path


def _shared_libraries(binaries: list[Path]) -> set[Path]:
    """Those that these take from the machine, except glibc's own."""
    said = subprocess.run(["ldd", *binaries], capture_output=True, text=True, check=False).stdout
    ours = set(map(os.path.realpath, binaries))
    needed = map(Path, set(re.findall(r"=> (/.*) \(0x", said)))
    return {x for x in needed if os.path.realpath(x) not in ours and not _GLIBC.fullmatch(x.name)}


def _for_everyone(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    member.mode = 0o755 if member.mode & 0o100 else 0o644
    return member
