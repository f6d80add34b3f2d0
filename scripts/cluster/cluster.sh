#!/usr/bin/env bash
# A real Hadoop cluster (HDFS, YARN, Streaming) on this machine, from Maven Central's jars.
#
#   cluster.sh start [SHAPE...]  set up, start, and wait until it can run a job. It has one node, unless:
#       three                    three DataNodes and NodeManagers, with three copies of each block
#       ha                       two NameNodes, as the name service hdfs://pair
#       kerberos                 a KDC, and a ticket for the user `analyst`
#   cluster.sh run COMMAND...    run a command that can reach the cluster, with `hadoop` on its PATH
#   cluster.sh kill DAEMON       kill one outright: datanode2, nodemanager3, namenode1, ...
#   cluster.sh revive DAEMON     start it again
#   cluster.sh status            say whether it is running; exit 1 if not
#   cluster.sh stop              stop it, and keep what is on HDFS (each shape has its own)
#   cluster.sh clean             stop it, and delete its jars, data and logs
#
# The cluster and the commands under `run` share a network that has only loopback. Tasks see
# neither the checkout nor the caller's environment. State is in $MRPCA_CLUSTER_DIR, by default
# .cluster in the checkout. Needs Linux (root or user namespaces), iproute2, procps, Java 17 and
# Maven; and for Kerberos, krb5-kdc, krb5-admin-server and krb5-user.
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

shape=$(cat "$state/shape" 2> /dev/null || echo plain)
is() { [[ -$shape- == *-$1-* ]]; }

# The id of the cluster's first process. It is looked up, as a recorded id may have been reused.
node_pid() { pgrep -o -u "$EUID" -xf "bash $home/node.sh .*"; }
running() { node_pid > /dev/null; }

# Wait for a daemon to log that it is ready; give up if it or the cluster dies, or three minutes have passed.
await() {
  local -A ready=(
    [namenode]="NameNode RPC up" [datanode]="Successfully sent block report"
    [resourcemanager]="Transitioned to active state" [nodemanager]="Registered with ResourceManager"
    [historyserver]="Instantiated HistoryClientService"
  )
  until grep -qs "${ready[${1%[0-9]}]}" "$state/logs/$1.log"; do
    if ((SECONDS > 180)) || grep -qs SHUTDOWN_MSG "$state/logs/$1.log" || { ((SECONDS > 5)) && ! running; }; then
      stop
      fail "$1 did not start; see $state/logs"
    fi
    sleep 0.2
  done
}

daemons() {
  local nodes=1
  ! is three || nodes="1 2 3"
  ! is ha || echo namenode2
  echo namenode1 resourcemanager1
  for node in $nodes; do echo "datanode$node nodemanager$node"; done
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
  for name in ${shape//-/ }; do
    [[ $name == plain ]] ||
      sed -i "/<\/configuration>/i <include xmlns='http://www.w3.org/2001/XInclude' href='$name.xml'/>" \
        "$home"/conf/*-site.xml
  done
  cp "$here"/shapes/*.xml "$home/conf"
  echo "-Djava.security.krb5.conf=$home/conf/krb5.conf" >> "$home/conf/jvm.options"
  install "$here/node.sh" "$home"
  for name in hadoop hdfs mapred yarn; do install "$here/hadoop.sh" "$home/bin/$name"; done
}

start() {
  local wanted
  wanted=$(printf '%s\n' "${@:-plain}" | sort -u | paste -sd-)
  for name; do [[ -f $here/shapes/$name.xml ]] || fail "there is no shape '$name'; see '$0 help'"; done
  if running; then
    [[ $shape == "$wanted" ]] || fail "a cluster of another shape ($shape) is running; stop it first"
    return
  fi
  shape=$wanted
  ! is kerberos || PATH=$PATH:/usr/sbin command -v krb5kdc > /dev/null || fail "krb5-kdc is not installed"
  setup
  echo "$shape" > "$state/shape"
  mkdir -p "$state/disks/$shape"
  rm -rf "$state"/{data,control,logs/*.log}
  ln -s "disks/$shape" "$state/data"
  mkfifo "$state/control"

  local namespaces=(--net --uts --mount --pid --fork --mount-proc)
  ((EUID == 0)) || namespaces+=(--map-root-user)
  ! is kerberos || hadoop_env+=("KRB5_CONFIG=$home/conf/krb5.conf")
  # shellcheck disable=SC2046  # each daemon is a word
  (cd "$state" && exec env -i "${hadoop_env[@]}" LANG=C.UTF-8 PATH="$home/bin:/usr/bin:/bin:/usr/sbin:/sbin" \
    setsid unshare "${namespaces[@]}" bash "$home/node.sh" "$checkout" $(daemons)) < /dev/null &> "$state/logs/node.log" &
  SECONDS=0

  await namenode1
  ! is kerberos || (run kinit -kt "$state/data/kdc/keytab" root/localhost)
  ! is ha || { await namenode2 && (run hdfs haadmin -transitionToActive 1); }
  for daemon in $(daemons); do await "$daemon"; done
  (run hdfs dfsadmin -safemode wait) > /dev/null
  (run hadoop fs -mkdir -p /tmp/hadoop-yarn/staging/history /user/{root,analyst})
  (run hadoop fs -chmod 1777 /tmp{,/hadoop-yarn{,/staging{,/history}}})  # so that any user can submit
  (run hadoop fs -chown analyst /user/analyst)
  echo "revive historyserver1" > "$state/control"  # only now, as it gives up on a NameNode that is not active
  await historyserver1
  ! is kerberos || (run kinit -kt "$state/data/kdc/keytab" analyst)

  # Write a first file, and archive the classes that this loads: later JVMs start faster.
  [[ -f $home/classes.jsa ]] ||
    (HADOOP_OPTS=-XX:ArchiveClassesAtExit=$home/classes.jsa run hadoop fs -put -f "$home/pom.xml" /tmp)
}

run() {
  (($#)) || fail "run needs a command"
  local pid namespaces=(--net --uts)
  pid=$(node_pid) || fail "the cluster is not running; start it with '$0 start'"
  ((EUID == 0)) || namespaces+=(--user --preserve-credentials)
  ! is kerberos || hadoop_env+=("KRB5_CONFIG=$home/conf/krb5.conf" "KRB5CCNAME=$state/data/kdc/ticket")
  exec nsenter --target "$pid" "${namespaces[@]}" env "${hadoop_env[@]}" PATH="$home/bin:$PATH" "$@"
}

tell() {
  running || fail "the cluster is not running"
  daemons | grep -qw -- "${2:-none}" || fail "the daemons are $(daemons | paste -sd ' ')"
  [[ $1 == kill ]] || rm -f "$state/logs/$2.log"
  echo "$1 $2" > "$state/control"
  [[ $1 == kill ]] || await "$2"
}

status() {
  running || { echo "stopped"; exit 1; }
  echo "running ($shape) at hdfs://127.0.0.1:8020, with logs in $state/logs"
}

stop() {
  local pid
  pid=$(node_pid) || return 0
  kill -KILL "$pid"
  while [[ -e /proc/$pid ]]; do sleep 0.1; done
}

clean() {
  stop
  rm -rf "$home" "$state"/{data,disks,logs,shape,control}
  [[ ! -d $state ]] || rmdir --ignore-fail-on-non-empty "$state"
}

case ${1-} in
  setup | start | run | status | stop | clean) "$@" ;;
  kill | revive) tell "$@" ;;
  *) sed -n '2,/^set /s/^# \?//p' "$0" >&2; exit 2 ;;
esac
