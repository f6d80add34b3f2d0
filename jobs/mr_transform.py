"""The transform job, map only: each mapper writes its split's scores, and emits the name of that part.

Hadoop keeps the output of one attempt at each task, so the launcher publishes each part once.

    python -m jobs.mr_transform -r hadoop --model model.npz INPUT -o OUT
"""

from __future__ import annotations

from jobs.task.streaming import BlockJob


class MRTransform(BlockJob):
    pass


JOB = MRTransform

if __name__ == "__main__":
    MRTransform.main("transform")
