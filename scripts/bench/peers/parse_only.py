"""The floor: parse a numeric CSV file on every core, and do nothing with it. Usage: DATA"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
from pyarrow import csv

RANGE = 4 * 2**20


def parse(start: int, stop: int) -> None:
    options = csv.ReadOptions(column_names=names, use_threads=False, block_size=stop - start)
    csv.read_csv(
        pa.BufferReader(os.pread(file.fileno(), stop - start, start)), options, convert_options=types
    )


with open(sys.argv[1], "rb") as file, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
    names = file.readline().decode().strip().split(",")
    types = csv.ConvertOptions(column_types=dict.fromkeys(names, pa.float64()))
    cuts, size = [file.tell()], os.path.getsize(file.name)
    while cuts[-1] < size:
        cuts.append(min(file.seek(cuts[-1] + RANGE) + len(file.readline()), size))
    list(pool.map(parse, cuts, cuts[1:]))
