<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <property><name>fs.defaultFS</name><value>hdfs://127.0.0.1:8020</value></property>

  <!-- Every daemon keeps its data under this directory. -->
  <property><name>hadoop.tmp.dir</name><value>${env.MRPCA_CLUSTER_DIR}/data</value></property>

  <!-- Notice quickly that a server has come up, or has gone. -->
  <property><name>ipc.client.connect.retry.interval</name><value>200</value></property>
</configuration>
