from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pca_core
from tests.reference import correlated

FRAME = pd.DataFrame(correlated(300, 6), columns=list("abcdef"))


def but(model, **changes):
    return replace(model, projection=replace(model.projection, **changes))


def test_components_follow_the_previous_ones_by_column_name():
    old = pca_core.fit(FRAME[list("fedcb")], components=2)
    old = but(old, components=old.components * [[-1], [1]])
    new = pca_core.fit(FRAME, components=3)
    followed = new.with_signs_of(old)
    agreement = np.corrcoef(followed.transform(FRAME).T, old.transform(FRAME).T)[[0, 1], [3, 4]]
    assert (agreement > 0).all()
    assert_allclose(np.abs(followed.components), np.abs(new.components))
    assert_allclose(followed.components[2], new.components[2])


@pytest.mark.parametrize("rotate", ["varimax", "promax"])
def test_rotated_scores_follow_too_and_survive_saving(rotate, tmp_path):
    new = pca_core.fit(FRAME, components=3, rotate=rotate)
    plain, rotated = np.array([[-1], [1], [-1]]), np.array([1, -1, -1])
    rotation = replace(new.rotation, matrix=plain * new.rotation.matrix * rotated)
    new.with_signs_of(but(new, components=plain * new.components, rotation=rotation)).save(tmp_path / "m")
    followed = pca_core.load(tmp_path / "m")
    assert_allclose(followed.components, plain * new.components)
    assert_allclose(followed.transform(FRAME), new.transform(FRAME) * rotated)
    assert_allclose(*(model.inverse_transform(model.transform(FRAME)) for model in (followed, new)))
