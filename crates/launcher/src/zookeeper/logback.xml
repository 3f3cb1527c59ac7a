<configuration>
  <appender name="console" class="ch.qos.logback.core.ConsoleAppender">
    <encoder>
      <!-- Bare parentheses would be a group, which swallows the line end. -->
      <pattern>[%d] %p %m \(%c{0}\)%n</pattern>
    </encoder>
  </appender>
  <!-- These log every probe. -->
  <logger name="org.apache.zookeeper.server.NIOServerCnxn" level="WARN"/>
  <logger name="org.apache.zookeeper.server.NettyServerCnxn" level="WARN"/>
  <root level="${zookeeper.console.threshold:-INFO}">
    <appender-ref ref="console"/>
  </root>
</configuration>
