"""Work on Spark's executors. Only the extra `spark` has pyspark, so these modules are imported on use."""
