"""Our own code, to travel with a job: nodes then run the launcher's version, and install none."""

from __future__ import annotations

import io
import marshal
import zipfile
from importlib.machinery import SourceFileLoader
from importlib.util import MAGIC_NUMBER
from pathlib import Path

ROOT = Path(__file__).parents[2]


def zipped(*packages: str) -> bytes:
    """A zip that Python imports from. A node with this Python takes the bytecode, and others the source."""
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for path in sorted(path for package in packages for path in (ROOT / package).rglob("*.py")):
            name = str(path.relative_to(ROOT))
            archive.writestr(zipfile.ZipInfo(name), path.read_bytes())
            archive.writestr(zipfile.ZipInfo(f"{name}c"), bytecode(path))
    return data.getvalue()


def bytecode(source: Path) -> bytes:
    """A .pyc file that is not checked against its source (PEP 552). Python's own cache spares compiling."""
    code = SourceFileLoader(source.stem, str(source)).get_code(source.stem)
    return MAGIC_NUMBER + (1).to_bytes(4, "little") + bytes(8) + marshal.dumps(code)
