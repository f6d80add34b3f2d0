<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <property><name>yarn.resourcemanager.hostname</name><value>127.0.0.1</value></property>
  <property><name>yarn.nodemanager.aux-services</name><value>mapreduce_shuffle</value></property>
  <property><name>yarn.node-attribute.fs-store.root-dir</name><value>file://${hadoop.tmp.dir}/node-attributes</value></property>
  <property><name>yarn.nodemanager.log-dirs</name><value>${env.HADOOP_LOG_DIR}/userlogs${node}</value></property>

  <!-- Each daemon is told its node's number. -->
  <property><name>yarn.nodemanager.local-dirs</name><value>${hadoop.tmp.dir}/containers${node}</value></property>
  <property><name>yarn.nodemanager.address</name><value>127.0.0.1:805${node}</value></property>
  <property><name>yarn.nodemanager.localizer.address</name><value>127.0.0.1:806${node}</value></property>
  <property><name>yarn.nodemanager.webapp.address</name><value>127.0.0.1:807${node}</value></property>

  <!-- Room for an application master and four tasks of 2 GB, or one of 8 GB. -->
  <property><name>yarn.nodemanager.resource.memory-mb</name><value>10240</value></property>
  <property><name>yarn.nodemanager.resource.cpu-vcores</name><value>5</value></property>
  <property><name>yarn.scheduler.minimum-allocation-mb</name><value>256</value></property>
  <property><name>yarn.scheduler.maximum-allocation-mb</name><value>8192</value></property>

  <!-- Kill a container that uses more memory than it asked for, or maps 2.1 times that. "Enforced" would leave that to cgroups. -->
  <property><name>yarn.nodemanager.resource.memory.enforced</name><value>false</value></property>
  <property><name>yarn.nodemanager.pmem-check-enabled</name><value>true</value></property>
  <property><name>yarn.nodemanager.vmem-check-enabled</name><value>true</value></property>
  <property><name>yarn.nodemanager.resource-monitor.interval-ms</name><value>1000</value></property>

  <!-- Share a disk that may be nearly full, and keep few unpacked environments on it. -->
  <property><name>yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage</name><value>99.5</value></property>
  <property><name>yarn.nodemanager.localizer.cache.target-size-mb</name><value>2048</value></property>
  <property><name>yarn.nodemanager.localizer.cache.cleanup.interval-ms</name><value>60000</value></property>

  <!-- Low latency. -->
  <property><name>yarn.resourcemanager.nodemanagers.heartbeat-interval-ms</name><value>100</value></property>
  <property><name>yarn.client.application-client-protocol.poll-interval-ms</name><value>50</value></property>
  <property><name>yarn.resourcemanager.connect.retry-interval.ms</name><value>500</value></property>
  <property><name>yarn.resourcemanager.connect.max-wait.ms</name><value>60000</value></property>
</configuration>
