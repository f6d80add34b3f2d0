# Run a task's Python: sh mrpca-task.sh COMMAND...
#
# Of a failed task, Streaming reports only the exit status. But YARN puts the end of a container's stderr in
# the job's diagnostics if its JVM dies. So a task that has left no reason (3 says that it has) ends its JVM.
"$@"
status=$?
if [ $status -ne 0 ] && [ $status -ne 3 ]; then
  echo "mrpca: exit status $status" >&2
  sleep 1  # for the JVM to copy our stderr to its own
  kill -USR1 $PPID
fi
exit $status
