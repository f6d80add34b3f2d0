<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <property><name>dfs.replication</name><value>1</value></property>

  <!-- Each daemon is told its node's number. -->
  <property><name>dfs.namenode.name.dir</name><value>file://${hadoop.tmp.dir}/name${node}</value></property>
  <property><name>dfs.datanode.data.dir</name><value>file://${hadoop.tmp.dir}/blocks${node}</value></property>
  <property><name>dfs.datanode.address</name><value>127.0.0.1:981${node}</value></property>
  <property><name>dfs.datanode.ipc.address</name><value>127.0.0.1:982${node}</value></property>
  <property><name>dfs.datanode.http.address</name><value>127.0.0.1:983${node}</value></property>

  <!-- Be ready as soon as the DataNodes have reported. -->
  <property><name>dfs.heartbeat.interval</name><value>1</value></property>
  <property><name>dfs.namenode.safemode.extension</name><value>0</value></property>

  <!-- Closing a file waits this long when the block report is late. -->
  <property><name>dfs.client.block.write.locateFollowingBlock.initial.delay.ms</name><value>20</value></property>
  <property><name>dfs.client.block.write.locateFollowingBlock.retries</name><value>12</value></property>
</configuration>
