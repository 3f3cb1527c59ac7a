//! The planner, driven against a model of Kubernetes and Kafka.

mod adopted;
mod apps;
mod bad_changes;
mod checker;
mod disks;
mod drains;
mod forecasts;
mod hangs;
mod interruptions;
mod lagging;
mod model_kafka;
mod probation;
mod properties;
mod reassignments;
mod reconciles;
mod requests;
mod safety;
mod scenario;
mod voters;
mod waves;
mod world;
mod zookeeper;
