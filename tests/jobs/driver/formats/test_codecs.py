"""Text in Hadoop's codecs."""

import zlib

import numpy as np
import pyarrow as pa
import pytest

import jobs
from pca_core import InputError
from tests.commands import csv_text, save
from tests.reference import assert_is_pca_of, correlated

X = correlated(3000, 3)
TEXT = csv_text(X).encode()


def in_blocks(codec):
    """A block of one piece, one of three, and an empty one."""
    data = b""
    for pieces in [TEXT[:999]], [TEXT[999:50_000], TEXT[50_000:50_001], TEXT[50_001:]], []:
        packed = [pa.compress(piece, codec, asbytes=True) for piece in pieces]
        data += sum(map(len, pieces)).to_bytes(4, "big") + b"".join(
            len(x).to_bytes(4, "big") + x for x in packed
        )
    return data


FILES = {
    "a.deflate": zlib.compress(TEXT[:5000]) + zlib.compress(TEXT[5000:]),
    "a.snappy": in_blocks("snappy"),
    "a.lz4": in_blocks("lz4_raw"),
    "frame.lz4": pa.compress(TEXT, "lz4", asbytes=True),
}


@pytest.mark.parametrize("name", FILES)
def test_whole_and_cut_short(tmp_path, name):
    assert_is_pca_of(jobs.fit(save(tmp_path / name, FILES[name])), X)
    with pytest.raises(InputError, match="cut short or damaged"):
        jobs.fit(save(tmp_path / name, FILES[name][:-9]))


@pytest.mark.spark
@pytest.mark.parametrize("codec", ["deflate", "snappy", "lz4"])
def test_files_that_hadoop_wrote(tmp_path, spark, codec):
    """Spark writes text through Hadoop's codecs. A record longer than their buffer is several pieces."""
    rows = np.tile(X, (5, 1))
    lines = [
        f"{'x' * 700_000 if i == 9000 else 'y'},{a!r},{b!r},{c!r}"
        for i, (a, b, c) in enumerate(rows.tolist())
    ]
    name = f"org.apache.hadoop.io.compress.{ {'deflate': 'Default'}.get(codec, codec.title()) }Codec"
    spark.sparkContext.parallelize(["name,a,b,c", *lines], 1).saveAsTextFile(str(tmp_path / "text"), name)
    spark.createDataFrame(rows.tolist(), list("abc")).write.json(str(tmp_path / "json"), compression=codec)
    for folder in "text", "json":
        assert list(tmp_path.glob(f"{folder}/part*.{codec}"))
        assert_is_pca_of(jobs.fit(tmp_path / folder), rows)
