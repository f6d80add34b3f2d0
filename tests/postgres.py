"""A PostgreSQL server of our own, on a Unix socket only."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from glob import glob

import psycopg
import pytest


@contextmanager
def connection():
    places = os.pathsep.join([os.environ["PATH"], *glob("/usr/lib/postgresql/*/bin")])
    if not (pg_ctl := shutil.which("pg_ctl", path=places)):
        pytest.skip("PostgreSQL is not installed")
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def control(*arguments):
            command = [pg_ctl, "--silent", "-D", f"{folder}/data", *arguments]
            subprocess.run(command, check=True, user=user, cwd=folder)

        control("init", "-o", "--no-sync --auth=trust --username=test --encoding=UTF8 --locale=C")
        control("start", "-l", f"{folder}/log", "-o", f"-F -h '' -k {folder} -p 5432")
        try:
            with psycopg.connect(
                host=folder, port=5432, user="test", dbname="postgres", autocommit=True
            ) as db:
                yield db
        finally:
            control("stop", "-m", "immediate")
