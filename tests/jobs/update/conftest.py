import pytest

from pca_core.base import storage
from tests.jobs.update.lake import Lake


@pytest.fixture
def lake(tmp_path):
    return Lake(tmp_path)


@pytest.fixture
def week(lake):
    """Seven daily partitions of two files each, and their state."""
    for day in range(1, 8):
        for part in "ab":
            lake.write(f"dt=2027-01-0{day}/{part}.csv")
    lake.update()
    return lake


@pytest.fixture
def opened(monkeypatch):
    """The places that are opened for reading from now on."""
    uris, open_file = [], storage.open_file
    monkeypatch.setattr(storage, "open_file", lambda uri: uris.append(uri) or open_file(uri))
    return uris
