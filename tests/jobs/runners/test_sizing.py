import pytest

from jobs.runners import sizing


@pytest.mark.parametrize(
    ("mappers", "p", "reducers"),
    [
        (1, 5000, 0),
        (2, 5, 1),
        (1900, 200, 1),
        (1300, 1000, 1),
        (130_000, 1000, 91),
        (12_000, 4000, 109),
        (3, 50_000, 1),
    ],
)
def test_one_reducer_unless_it_would_be_the_bottleneck(mappers, p, reducers):
    assert sizing.reducers(mappers, 24 * p * p) == reducers
