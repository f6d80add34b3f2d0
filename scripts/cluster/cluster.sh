#!/usr/bin/env bash
# A real single-node Hadoop cluster (HDFS, YARN, Streaming), from Maven Central's jars.
#
#   cluster.sh setup           fetch the jars and install the configuration
#   cluster.sh start           set up, start, and wait until it can run a job
#   cluster.sh run COMMAND...  run a command that can reach the cluster, with `hadoop` on its PATH
#   cluster.sh status          say whether it is running; exit 1 if not
#   cluster.sh stop            stop it, and keep what is on HDFS
#   cluster.sh clean           stop it, and delete its jars, data and logs
#
# The cluster and the commands under `run` share a network that has only loopback. Tasks see
# neither the checkout nor the caller's environment. State is in $MRPCA_CLUSTER_DIR, by default
# .cluster in the checkout. Needs Linux (root or user namespaces), iproute2, procps, Java 17, Maven.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
checkout=$(realpath "$here/../..")
state=$(realpath -m "${MRPCA_CLUSTER_DIR:-$checkout/.cluster}")
home=$state/hadoop

fail() { echo "cluster.sh: $*" >&2; exit 1; }

java=$(command -v "${JAVA_HOME:+$JAVA_HOME/bin/}java") || fail "Java 17 is not installed"
hadoop_env=(
  "MRPCA_CLUSTER_DIR=$state" "JAVA_HOME=$(dirname "$(dirname "$(realpath "$java")")")"
  "HADOOP_HOME=$home" "HADOOP_CONF_DIR=$home/conf" "HADOOP_LOG_DIR=$state/logs"
)

# The id of the cluster's first process. It is looked up, as a recorded id may have been reused.
node_pid() { pgrep -o -u "$EUID" -xf "bash $home/node.sh .*"; }
running() { node_pid > /dev/null; }

# Repeat a command until it succeeds; give up if the cluster dies or two minutes have passed.
await() {
  until "$@"; do
    if ! kill -0 "$launcher" 2> /dev/null || ((SECONDS > 120)); then
      stop
      fail "the cluster did not start; see $state/logs"
    fi
    sleep 0.2
  done
}

setup() {
  [[ $state =~ ^[[:alnum:]/._-]+$ ]] ||
    fail "Hadoop cannot run from '$state': set MRPCA_CLUSTER_DIR to a path of letters, digits and /._-"
  mkdir -p "$home/bin" "$state/logs"
  if ! cmp -s "$here/pom.xml" "$home/pom.xml"; then
    rm -rf "${home:?}/lib" "$home/classes.jsa"
    mvn -B -q -f "$here/pom.xml" dependency:copy-dependencies -DoutputDirectory="$home/lib" >&2
    # Test jars carry settings of their own. Only HDFS's is needed, for the daemons' web pages.
    rm "$home"/lib/hadoop-{common,mapreduce,yarn}-*-tests.jar
  fi
  cp -R "$here/conf" "$here/pom.xml" "$home"
  install "$here/node.sh" "$home"
  for name in hadoop hdfs mapred yarn; do install "$here/hadoop.sh" "$home/bin/$name"; done
}

start() {
  running && return
  setup
  local namespaces=(--net --uts --mount --pid --fork --mount-proc)
  ((EUID == 0)) || namespaces+=(--map-root-user)
  rm -f "$state"/logs/*.log
  (cd "$state" && exec env -i "${hadoop_env[@]}" LANG=C.UTF-8 PATH="$home/bin:/usr/bin:/bin:/usr/sbin:/sbin" \
    setsid unshare "${namespaces[@]}" bash "$home/node.sh" "$checkout") < /dev/null &> "$state/logs/node.log" &
  launcher=$! SECONDS=0

  await grep -qs "Registered with ResourceManager" "$state/logs/nodemanager.log"
  await grep -qs "Successfully sent block report" "$state/logs/datanode.log"
  await grep -qs "Instantiated HistoryClientService" "$state/logs/historyserver.log"
  (run hdfs dfsadmin -safemode wait) > /dev/null
  (run hadoop fs -mkdir -p /tmp/hadoop-yarn/staging/history /user/root)
  (run hadoop fs -chmod 1777 /tmp{,/hadoop-yarn{,/staging{,/history}}})  # so that any user can submit

  # Write a first file, and archive the classes that this loads: later JVMs start faster.
  [[ -f $home/classes.jsa ]] ||
    (HADOOP_OPTS=-XX:ArchiveClassesAtExit=$home/classes.jsa run hadoop fs -put -f "$home/pom.xml" /tmp)
}

run() {
  (($#)) || fail "run needs a command"
  local pid namespaces=(--net --uts)
  pid=$(node_pid) || fail "the cluster is not running; start it with '$0 start'"
  ((EUID == 0)) || namespaces+=(--user --preserve-credentials)
  exec nsenter --target "$pid" "${namespaces[@]}" env "${hadoop_env[@]}" PATH="$home/bin:$PATH" "$@"
}

status() {
  running || { echo "stopped"; exit 1; }
  echo "running at hdfs://127.0.0.1:8020, with logs in $state/logs"
}

stop() {
  local pid
  pid=$(node_pid) || return 0
  kill -KILL "$pid"
  while [[ -e /proc/$pid ]]; do sleep 0.1; done
}

clean() {
  stop
  rm -rf "$home" "$state/data" "$state/logs"
  [[ ! -d $state ]] || rmdir --ignore-fail-on-non-empty "$state"
}

case ${1-} in
  setup | start | run | status | stop | clean) "$@" ;;
  *) sed -n '2,/^set /s/^# \?//p' "$0" >&2; exit 2 ;;
esac
