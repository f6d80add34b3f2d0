#!/usr/bin/env bash
# Process 1 of the cluster's namespaces: isolate it, start the daemons, and then obey the pipe `control`.
# When this process ends, the kernel ends every daemon and task. Usage: node.sh CHECKOUT DAEMON...
set -euo pipefail

ip link set lo up
hostname localhost

# Cover the checkout, then put back the cluster's directory, which may lie inside it.
cd "$MRPCA_CLUSTER_DIR"
mount -t tmpfs hidden "$1"
mkdir -p "$MRPCA_CLUSTER_DIR"
mount --no-canonicalize --bind . "$MRPCA_CLUSTER_DIR"
cd "$MRPCA_CLUSTER_DIR"
shift

rm -rf data/tmp && mkdir -p data/tmp
options="-Djava.io.tmpdir=$PWD/data/tmp -XX:SharedArchiveFile=$HADOOP_HOME/classes.jsa"
declare -A programs=([namenode]=hdfs [datanode]=hdfs [resourcemanager]=yarn [nodemanager]=yarn [historyserver]=mapred)
declare -A pids

# Such as datanode2. The configuration gives each node its own ports and folders, by ${node}.
start() {
  local role=${1%[0-9]}
  HADOOP_OPTS="$options -Dnode=${1#"$role"}" "${programs[$role]}" "$role" &> "logs/$1.log" &
  pids[$1]=$!
}

start_kdc() {
  rm -rf data/kdc && mkdir data/kdc
  export KRB5_KDC_PROFILE=$KRB5_CONFIG
  kdb5_util create -s -P "$RANDOM$RANDOM"
  for principal in root/localhost HTTP/localhost analyst; do
    kadmin.local addprinc -randkey $principal
    kadmin.local ktadd -k data/kdc/keytab $principal
  done
  krb5kdc -n &
  until kinit -c MEMORY:test -kt data/kdc/keytab analyst; do sleep 0.2; done
}

[[ -z ${KRB5_CONFIG-} ]] || start_kdc
if [[ ! -d data/name1/current ]]; then
  HADOOP_OPTS="$options -Dnode=1" hdfs namenode -format -nonInteractive &> logs/format.log
  cp -R data/name1 data/name2  # for a standby
fi
for daemon; do start "$daemon"; done

while read -r verb daemon; do
  [[ -v pids[$daemon] ]] && kill -KILL "${pids[$daemon]}" && wait "${pids[$daemon]}" || true
  [[ $verb == kill ]] || start "$daemon"
done <> control
