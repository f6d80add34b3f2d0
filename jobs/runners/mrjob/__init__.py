"""Hadoop Streaming jobs through mrjob 0.7.4. The version is pinned, as these modules reach into it."""
