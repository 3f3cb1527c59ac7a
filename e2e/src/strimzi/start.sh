# Starts a node of the Strimzi fixture. The sandbox's images have a shell and Java, and no other program.
set -e
config=/opt/kafka/custom-config

# The provider that reads Secrets from Kubernetes is a class of Strimzi's. Kafka's own for directories takes the same
# arguments, since each Secret is mounted at <namespace>/<name> under the working directory.
while IFS= read -r line || [ -n "$line" ]; do
    printf '%s\n' "$line"
done < $config/server.config > /tmp/server.properties
provider=org.apache.kafka.common.config.provider.DirectoryConfigProvider
echo config.providers.strimzisecrets.class=$provider >> /tmp/server.properties

# The class-data archives need the jars in this order.
for jar in /opt/kafka/libs/*.jar; do
    jars=${jars:+$jars:}$jar
done
logging=-Dlog4j2.configurationFile=$config/log4j2.properties

if [ ! -e "$METADATA_LOG_DIR/meta.properties" ]; then
    # These files have no line end, which read reports as a failure.
    read -r cluster_id < $config/cluster.id || true
    read -r release < $config/metadata.version || true
    java -cp "$jars" -XX:SharedArchiveFile=/opt/kafka/storage.jsa $logging kafka.tools.StorageTool format \
        --config /tmp/server.properties --cluster-id "$cluster_id" --release-version "$release" --ignore-formatted
fi
exec java -cp "$jars" -XX:SharedArchiveFile=/opt/kafka/kafka.jsa $logging -Dsun.net.inetaddr.ttl=5 \
    kafka.Kafka /tmp/server.properties
