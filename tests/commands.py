"""Drive the real program, and make its input."""

import subprocess
import sys
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[1]
SAMPLES = ROOT / "sample_data"


def python(*arguments, code=0, **how):
    """Run a Python process, check its exit code, and see that no traceback reached the user."""
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, **how)
    assert done.returncode == code, done.stderr
    assert "Traceback" not in done.stderr
    return done


def mrpca(*arguments, **how):
    return python("-m", "jobs.cli", *arguments, **how)


def csv_text(X, names=None, delimiter=","):
    """Rows with every digit, under a header: a, b, c, ... unless `names` says otherwise."""
    names = [chr(97 + j) if j < 26 else f"c{j}" for j in range(X.shape[1])] if names is None else names
    rows = [["" if np.isnan(x) else repr(float(x)) for x in row] for row in X]
    return "".join(delimiter.join(row) + "\n" for row in [names] * bool(names) + rows)


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path
