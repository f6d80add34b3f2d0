"""Keep a model equal to a fresh fit, reading only what changed. docs/update.md has the rules.

`verbs` is the run itself. It takes `stock` of the input, adds stored `sums`, measures `drift`, and commits
a `state` to its `folder`, by `locking` or by `racing`.
"""

from jobs.update.folder import Busy
from jobs.update.journal import Run
from jobs.update.verbs import restore, update

__all__ = ["Busy", "Run", "restore", "update"]
