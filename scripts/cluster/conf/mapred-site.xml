<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <property><name>mapreduce.framework.name</name><value>yarn</value></property>
  <property><name>mapreduce.jobhistory.address</name><value>127.0.0.1:10020</value></property>
  <property><name>mapreduce.application.classpath</name><value>$HADOOP_CONF_DIR,$HADOOP_HOME/lib/*</value></property>
  <property><name>mapreduce.shuffle.port</name><value>1356${node}</value></property>
  <property><name>mapreduce.client.submit.file.replication</name><value>1</value></property>

  <!-- Start JVMs quickly. The class archive applies only if its jars lead the class path. -->
  <property><name>mrpca.jvm.opts</name><value>@$HADOOP_CONF_DIR/jvm.options -XX:SharedArchiveFile=$HADOOP_HOME/classes.jsa -cp $HADOOP_HOME/lib/*:$CLASSPATH</value></property>
  <property><name>yarn.app.mapreduce.am.admin-command-opts</name><value>${mrpca.jvm.opts}</value></property>

  <!-- Tasks keep the optimising compiler, so that they are timed as on any cluster. -->
  <property><name>mapreduce.admin.map.child.java.opts</name><value>${mrpca.jvm.opts} -XX:TieredStopAtLevel=4</value></property>
  <property><name>mapreduce.admin.reduce.child.java.opts</name><value>${mrpca.jvm.opts} -XX:TieredStopAtLevel=4</value></property>

  <!-- For jobs other than mrpca's: with Hadoop's defaults, a task is over the limit on virtual memory. -->
  <property><name>mapreduce.map.java.opts</name><value>-Xmx512m -XX:CompressedClassSpaceSize=64m -XX:ReservedCodeCacheSize=64m</value></property>
  <property><name>mapreduce.reduce.java.opts</name><value>${mapreduce.map.java.opts}</value></property>

  <!-- A waiting reducer would take the place of a mapper. -->
  <property><name>mapreduce.job.reduce.slowstart.completedmaps</name><value>1.0</value></property>

  <!-- Low latency. -->
  <property><name>yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms</name><value>100</value></property>
  <property><name>mapreduce.client.progressmonitor.pollinterval</name><value>100</value></property>
  <property><name>mapreduce.client.completion.pollinterval</name><value>100</value></property>
</configuration>
