import os

import pytest

from pca_core import InputError
from pca_core.tables.listing import list_files
from tests.commands import save

DATA = ["_day=1/a.csv", "a.csv", "b[1].csv", "dt=2027%2F01/deep/c.tsv", "dt=2027%2F01/part-0"]
OTHER = ["_SUCCESS", ".a.csv.crc", "_temporary/0/a.csv", ".git/x", "~$a.csv", "Thumbs.db", "a.csv.tmp"]


@pytest.fixture
def listed(tmp_path):
    for name in DATA + OTHER:
        save(tmp_path / name, "1")
    return lambda *inputs: [
        os.path.relpath(f.uri, tmp_path) for f in list_files(tmp_path / x for x in inputs)
    ]


@pytest.mark.parametrize(
    ("inputs", "expected"),
    [
        (["."], DATA),
        (["*"], DATA),
        (["*.csv"], ["a.csv", "b[1].csv"]),
        (["b[1].csv"], ["b[1].csv"]),
        (["dt=*/part-?"], ["dt=2027%2F01/part-0"]),
        (["**/*.tsv"], ["dt=2027%2F01/deep/c.tsv"]),
        (["b[1].csv", "*.csv", "./a.csv"], ["b[1].csv", "a.csv"]),
        (["{b*,a}.csv"], ["b[1].csv", "a.csv"]),
        (["{a.csv,none,dt=*/{deep/c.tsv,part-0}}"], [DATA[1], *DATA[3:]]),
        (["a.csv.tmp", "_SUCCESS"], ["a.csv.tmp", "_SUCCESS"]),
    ],
)
def test_what_an_input_lists(listed, inputs, expected):
    assert listed(*inputs) == expected


def test_a_link_to_a_listed_file_counts_once_and_a_broken_one_is_refused(listed, tmp_path):
    (tmp_path / "latest.csv").symlink_to("a.csv")
    assert listed(".") == DATA
    (tmp_path / "lost.csv").symlink_to("nowhere")
    with pytest.raises(InputError, match="lost.csv"):
        listed(".")


def test_braces_in_a_name_that_exists_are_no_pattern(listed, tmp_path):
    save(tmp_path / "{a,b}/x.csv", "1")
    assert listed("{a,b}/{x,y}.csv") == ["{a,b}/x.csv"]


def test_partitions_come_from_folder_names(listed, tmp_path):
    assert list_files([tmp_path / "dt=*/deep"])[0].partition == {"dt": "2027/01"}


@pytest.mark.parametrize("name", ["none.csv", "*.parquet", "a.csv/*"])
def test_an_input_that_lists_nothing_is_refused(listed, name):
    with pytest.raises(InputError, match="no such file"):
        listed("a.csv", name)
