"""A scheduler's worker that may die. Each line of its input is JSON: [STATE, INPUT, moment].

It runs the update in a child, and kills that with -9 at the given call to storage, on whichever thread. It
answers with how many calls a run that lived has made, or with 0.
"""

import json
import os
import signal
import sys
import threading
import warnings
from itertools import count

import deltalake  # noqa: F401  (so that no child pays for it)
import pandas  # noqa: F401

from jobs.update import update


def run(state, inputs, moment):
    calls = count(1)

    def tick(frame, event, argument):
        if "/storage/" in frame.f_code.co_filename and next(calls) == moment:
            os.kill(os.getpid(), signal.SIGKILL)

    threading.setprofile(tick)
    sys.setprofile(tick)
    update(state, inputs)
    return next(calls)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for line in sys.stdin:
        if not (child := os.fork()):
            print(run(*json.loads(line)), flush=True)
            os._exit(0)
        if code := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
            print(0 if code == -signal.SIGKILL else "failed", flush=True)
