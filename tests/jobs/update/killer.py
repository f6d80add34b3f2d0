"""`killer STATE INPUT TRIALS`: update copies of a state, and kill -9 each run at a seeded moment.

A moment is a count of calls and returns, not a time, so a trial repeats. Most are taken from the code that
writes, where a kill can do harm.
"""

import os
import random
import shutil
import signal
import sys

from jobs.update import update

WRITERS, ANY = ("storage.py", "folder.py", "locking.py", "racing.py", "journal.py"), (".py",)


def trial(state, inputs, copy, files, moment):
    """Update a copy in a child. If it outlives `moment`, return how many moments it had."""
    if os.path.exists(state):
        shutil.copytree(state, copy)
    reader, writer = os.pipe()
    if not (child := os.fork()):
        moments = 0

        def tick(frame, event, argument):
            nonlocal moments
            moments += frame.f_code.co_filename.endswith(files)
            if moments == moment:
                os.kill(os.getpid(), signal.SIGKILL)

        sys.setprofile(tick)
        update(copy, inputs)
        os.write(writer, b"%d" % moments)
        os._exit(0)
    os.close(writer)
    with open(reader, "rb") as pipe:
        answer = pipe.read()
    assert answer or os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
    return answer and int(answer)


def main(state, inputs, trials):
    rng = random.Random(0)
    counts = {files: trial(state, inputs, f"{state}.{len(files)}", files, -1) for files in (WRITERS, ANY)}
    for number in range(int(trials)):
        files = WRITERS if number % 4 else ANY
        trial(state, inputs, f"{state}-{number}", files, rng.randrange(1, counts[files]))


if __name__ == "__main__":
    main(*sys.argv[1:])
