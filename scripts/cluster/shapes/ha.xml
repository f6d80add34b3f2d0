<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <property><name>fs.defaultFS</name><value>hdfs://pair</value></property>
  <property><name>dfs.nameservices</name><value>pair</value></property>
  <property><name>dfs.ha.namenodes.pair</name><value>1,2</value></property>
  <property><name>dfs.ha.namenode.id</name><value>${node}</value></property>
  <property><name>dfs.namenode.rpc-address.pair.1</name><value>127.0.0.1:8020</value></property>
  <property><name>dfs.namenode.rpc-address.pair.2</name><value>127.0.0.1:8021</value></property>
  <property><name>dfs.namenode.http-address.pair.1</name><value>127.0.0.1:9870</value></property>
  <property><name>dfs.namenode.http-address.pair.2</name><value>127.0.0.1:9871</value></property>
  <property><name>dfs.namenode.shared.edits.dir</name><value>file://${hadoop.tmp.dir}/edits</value></property>
  <property><name>dfs.ha.fencing.methods</name><value>shell(true)</value></property>
  <property><name>dfs.client.failover.proxy.provider.pair</name><value>org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider</value></property>
</configuration>
