"""The runners that go through mrjob: local, hadoop and emr."""
