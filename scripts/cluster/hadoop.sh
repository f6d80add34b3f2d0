#!/usr/bin/env bash
# Hadoop's launch scripts are not on Maven Central. This one starts the same Java classes, and is
# installed as hadoop, hdfs, mapred and yarn. Run it through `cluster.sh run`.
set -euo pipefail

export MALLOC_ARENA_MAX=4  # as Hadoop's own scripts do
classpath="$HADOOP_HOME/lib/*:$HADOOP_CONF_DIR"
command="${0##*/} ${1-}"

case $command in
  *" classpath")               echo "$classpath"; exit ;;
  *" version")                 class=util.VersionInfo ;;
  "hadoop fs" | "hdfs dfs")    class=fs.FsShell ;;
  "hadoop jar" | "yarn jar")   class=util.RunJar ;;
  "hadoop job" | "mapred job") class=mapred.JobClient ;;
  "hdfs dfsadmin")             class=hdfs.tools.DFSAdmin ;;
  "hdfs haadmin")              class=hdfs.tools.DFSHAAdmin ;;
  "hdfs fsck")                 class=hdfs.tools.DFSck ;;
  "hdfs namenode")             class=hdfs.server.namenode.NameNode ;;
  "hdfs datanode")             class=hdfs.server.datanode.DataNode ;;
  "mapred historyserver")      class=mapreduce.v2.hs.JobHistoryServer ;;
  "yarn application")          class=yarn.client.cli.ApplicationCLI; set -- "$1" "$@" ;;
  "yarn node")                 class=yarn.client.cli.NodeCLI ;;
  "yarn resourcemanager")      class=yarn.server.resourcemanager.ResourceManager ;;
  "yarn nodemanager")          class=yarn.server.nodemanager.NodeManager ;;
  *) echo "'$command' is not part of the test cluster; see $0" >&2; exit 2 ;;
esac
shift

# shellcheck disable=SC2086  # these hold several words.
exec "$JAVA_HOME/bin/java" "@$HADOOP_CONF_DIR/jvm.options" -Xmx1g -XX:+UseSerialGC \
  ${HADOOP_OPTS-"-XX:SharedArchiveFile=$HADOOP_HOME/classes.jsa"} ${HADOOP_CLIENT_OPTS-} \
  -cp "$classpath" "org.apache.hadoop.$class" "$@"
