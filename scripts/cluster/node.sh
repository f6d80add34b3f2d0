#!/usr/bin/env bash
# Process 1 of the cluster's namespaces: isolate the node, then run its daemons until one ends.
# When this process ends, the kernel ends every daemon and task. Usage: node.sh CHECKOUT
set -euo pipefail

ip link set lo up
hostname localhost

# Cover the checkout, then put back the cluster's directory, which may lie inside it.
cd "$MRPCA_CLUSTER_DIR"
mount -t tmpfs hidden "$1"
mkdir -p "$MRPCA_CLUSTER_DIR"
mount --no-canonicalize --bind . "$MRPCA_CLUSTER_DIR"
cd "$MRPCA_CLUSTER_DIR"

rm -rf data/tmp && mkdir -p data/tmp
export HADOOP_OPTS="-Djava.io.tmpdir=$PWD/data/tmp -XX:SharedArchiveFile=$HADOOP_HOME/classes.jsa"
[[ -d data/dfs/name/current ]] || hdfs namenode -format -nonInteractive &> logs/format.log

hdfs namenode        &> logs/namenode.log &
hdfs datanode        &> logs/datanode.log &
yarn resourcemanager &> logs/resourcemanager.log &
yarn nodemanager     &> logs/nodemanager.log &
mapred historyserver &> logs/historyserver.log &
wait -n
