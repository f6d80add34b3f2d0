<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <property><name>fs.defaultFS</name><value>hdfs://localhost:8020</value></property>
  <property><name>hadoop.security.authentication</name><value>kerberos</value></property>
  <property><name>dfs.block.access.token.enable</name><value>true</value></property>
  <property><name>dfs.data.transfer.protection</name><value>authentication</value></property>
  <property><name>ignore.secure.ports.for.testing</name><value>true</value></property>

  <!-- One principal and one keytab serve every daemon. -->
  <property><name>mrpca.principal</name><value>root/localhost@MRPCA.TEST</value></property>
  <property><name>mrpca.keytab</name><value>${hadoop.tmp.dir}/kdc/keytab</value></property>
  <property><name>dfs.namenode.kerberos.principal</name><value>${mrpca.principal}</value></property>
  <property><name>dfs.namenode.keytab.file</name><value>${mrpca.keytab}</value></property>
  <property><name>dfs.datanode.kerberos.principal</name><value>${mrpca.principal}</value></property>
  <property><name>dfs.datanode.keytab.file</name><value>${mrpca.keytab}</value></property>
  <property><name>yarn.resourcemanager.principal</name><value>${mrpca.principal}</value></property>
  <property><name>yarn.resourcemanager.keytab</name><value>${mrpca.keytab}</value></property>
  <property><name>yarn.nodemanager.principal</name><value>${mrpca.principal}</value></property>
  <property><name>yarn.nodemanager.keytab</name><value>${mrpca.keytab}</value></property>
  <property><name>mapreduce.jobhistory.principal</name><value>${mrpca.principal}</value></property>
  <property><name>mapreduce.jobhistory.keytab</name><value>${mrpca.keytab}</value></property>
  <property><name>dfs.web.authentication.kerberos.principal</name><value>HTTP/localhost@MRPCA.TEST</value></property>
  <property><name>dfs.web.authentication.kerberos.keytab</name><value>${mrpca.keytab}</value></property>
</configuration>
