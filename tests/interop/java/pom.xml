<?xml version="1.0" encoding="UTF-8"?>
<!-- Names the older client for ../build.sh. The 5.5.1 client and mqadmin come with tests/apache/fetch. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>rocketmq-lab</groupId>
  <artifactId>interop-java</artifactId>
  <version>1</version>
  <packaging>pom</packaging>

  <dependencies>
    <dependency>
      <groupId>org.apache.rocketmq</groupId>
      <artifactId>rocketmq-client</artifactId>
      <version>4.9.8</version>
    </dependency>
    <dependency>
      <groupId>org.apache.rocketmq</groupId>
      <artifactId>rocketmq-acl</artifactId>
      <version>4.9.8</version>
    </dependency>
  </dependencies>
</project>
