# Streams a PostgreSQL database into the topics shop.<schema>.<table>, on the workers of connect.yaml.
apiVersion: quorate.dev/v1
kind: KafkaConnector
metadata:
  name: shop-db
spec:
  connect: {name: pipes}
  class: io.debezium.connector.postgresql.PostgresConnector
  topics: {write: ["shop.*"]}
  config:
    database.hostname: shop-db
    database.dbname: shop
    database.user: debezium
    plugin.name: pgoutput
    topic.prefix: shop
    topic.creation.default.partitions: -1
    topic.creation.default.replication.factor: -1
  configFrom:
    - {key: database.password, secretKeyRef: {name: shop-db, key: password}}
