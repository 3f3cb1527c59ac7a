<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>dev.quorate</groupId>
  <artifactId>elasticsearch-transport-libs</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.elasticsearch.plugin</groupId>
      <artifactId>transport-netty4</artifactId>
      <version>${server.version}</version>
      <exclusions>
        <!-- The server has these, and refuses a second copy. -->
        <exclusion>
          <groupId>org.elasticsearch</groupId>
          <artifactId>elasticsearch-core</artifactId>
        </exclusion>
        <exclusion>
          <groupId>org.elasticsearch</groupId>
          <artifactId>elasticsearch-entitlement</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
  </dependencies>
</project>
