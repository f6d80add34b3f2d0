"""`-r spark` and Spark frames, in one local session: `make test-spark`."""

import pytest

pytestmark = pytest.mark.spark


def test_the_session_is_on_loopback(spark):
    assert spark.conf.get("spark.driver.host") == "127.0.0.1"
    assert spark.sparkContext.uiWebUrl is None
