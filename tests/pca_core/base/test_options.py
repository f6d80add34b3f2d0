import numpy as np
import pytest

import pca_core
from pca_core import InputError
from tests.reference import correlated

X = correlated(50, 4)


@pytest.mark.parametrize("k", [3.0, np.int8(3)])
def test_a_count_may_be_any_whole_number(k):
    assert pca_core.fit(X, components=k, mode="randomized", scale=np.False_).n_components == 3


@pytest.mark.parametrize("k", ["3", 2.5, np.inf, np.nan, -1])
def test_any_other_count_is_refused_by_name(k):
    with pytest.raises(InputError, match="--components"):
        pca_core.fit(X, components=k)


def test_solve_can_take_a_rotation_off():
    assert pca_core.solve(pca_core.fit(X, rotate="varimax"), rotate="none").rotation is None
