<?xml version="1.0" encoding="UTF-8"?>
<!-- Names the Spring starter for ../build.sh; it brings Spring Boot and a RocketMQ client of its own choice. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>rocketmq-lab</groupId>
  <artifactId>interop-spring</artifactId>
  <version>1</version>
  <packaging>pom</packaging>

  <dependencies>
    <dependency>
      <groupId>org.apache.rocketmq</groupId>
      <artifactId>rocketmq-spring-boot-starter</artifactId>
      <version>2.3.6</version>
    </dependency>
  </dependencies>
</project>
