apiVersion: v2
name: quorate
description: A Kubernetes operator for Apache Kafka and ZooKeeper that restarts as little as it can, and never at the cost of a quorum
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.31.0-0"
keywords: [kafka, zookeeper, operator]
