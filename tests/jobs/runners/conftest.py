from tests.cluster import folder  # noqa: F401
