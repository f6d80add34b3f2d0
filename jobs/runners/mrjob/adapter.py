"""What we add to each of mrjob's runners."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar

Opts = Mapping[str, Any]

WRAPPER = Path(__file__).with_name("mrpca-task.sh")
COMMON: Opts = {
    "bootstrap_mrjob": False,  # its zip lacks the shims that Python 3.12 and 3.13 need
    "check_input_paths": False,  # planning has; mrjob would start a JVM for each
    "cleanup_on_failure": ["TMP", "JOB"],
    "read_logs": False,  # tasks say why they failed; mrjob can wait ten minutes for logs
}


class Adapter:
    """mrjob has no place for a program's own defaults: a job's settings override the user's file."""

    DEFAULTS: ClassVar[Opts] = {}

    reached: Callable[[float], None]

    def __init__(self, defaults: list[Opts], essentials: Opts, **kwargs: Any) -> None:
        self._layers = [("mrpca", x) for x in (COMMON, self.DEFAULTS, *defaults)], ("mrpca", essentials)
        super().__init__(**kwargs)

    def tmp_dir(self) -> str:
        """Where the launcher and its tasks can both write."""
        raise NotImplementedError

    def node_python(self) -> Opts:
        """The options that give tasks a Python, if the user has named none."""
        return {}

    def job_ids(self) -> list[str]:
        return []

    def diagnosis(self) -> str:
        """Why the job failed, as far as the cluster says, and where to look further."""
        raise NotImplementedError

    def _combine_confs(self, confs: list[Any]) -> Any:
        defaults, essentials = self._layers
        return super()._combine_confs([*confs[:2], *defaults, *confs[2:], essentials])  # type: ignore[misc]
