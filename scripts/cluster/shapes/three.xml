<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <property><name>dfs.replication</name><value>3</value></property>
  <property><name>mapreduce.client.submit.file.replication</name><value>3</value></property>

  <!-- Two containers a node, so that a job spreads over them. -->
  <property><name>yarn.nodemanager.resource.cpu-vcores</name><value>2</value></property>

  <!-- Give up on a NodeManager soon. A dead DataNode is offered to writers for the usual ten minutes. -->
  <property><name>yarn.nm.liveness-monitor.expiry-interval-ms</name><value>15000</value></property>
  <property><name>yarn.client.nodemanager-connect.max-wait-ms</name><value>5000</value></property>
  <property><name>yarn.client.nodemanager-connect.retry-interval-ms</name><value>1000</value></property>
</configuration>
