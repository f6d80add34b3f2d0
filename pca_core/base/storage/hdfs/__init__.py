"""HDFS through hdfs-native. Arrow's own client needs libhdfs and a JVM; this one needs neither."""
