import pytest

from pca_core.base import display


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("income", "income"),
        ("a_very_long_sensor_name_0417", "a_very_long…e_0417"),
        ("一二三四五六七八九十百", "一二三四五…九十百"),
        ("two\nlines\x1b[2J", "two lines [2J"),
    ],
)
def test_a_label_fits_and_keeps_its_end(name, label):
    assert display.shortened(name, 18) == label
    assert display.cells(label) <= 18
