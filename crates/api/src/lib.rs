//! Quorate's resources: their types, schemas, defaults and validation. No I/O.

mod access;
pub mod adoption;
mod app;
mod certificates;
pub mod checks;
mod cluster_access;
mod connect;
mod connector;
mod dependent;
mod exporter;
mod expose;
mod exposed_service;
pub mod history;
mod kafka;
mod kafka_metrics;
mod kafka_status;
pub mod keys;
mod layout;
mod listener;
mod mirror;
mod name_pattern;
mod node_marks;
#[expect(clippy::duplicated_attributes, reason = "two print columns have the same type")]
mod overrides;
mod plugin;
mod pod;
mod preview;
mod problem;
pub mod quantity;
mod reason;
mod rebalance;
mod restarts;
mod schema;
mod secrecy;
mod set;
mod sizing;
mod status;
mod storage;
mod takeover;
mod tenant;
mod tiered_storage;
mod topic;
mod user;
mod validate;
mod window;
mod zones;
mod zookeeper;

pub use access::{EVERY_NAMESPACE, Metrics, Tls, admits};
pub use app::{
    APP_CONTAINER, AppFacts, AppRole, AppSystem, EnsembleReference, Health, Scheme, StatefulApp, StatefulAppSpec,
    StatefulAppStatus, ZooKeeperUse,
};
pub use certificates::{AdoptedCas, CaRenewal, Certificates, ClientsCa, Lifetime, Lifetimes};
pub use cluster_access::{ClusterAccess, ExternalKafka, ExternalSasl, ExternalTls, SaslMechanism};
pub use connect::{
    CONNECT_CONTAINER, ConnectFacts, ConnectIdentity, Console, KafkaConnect, KafkaConnectSpec, KafkaConnectStatus,
    WorkerRole,
};
pub use connector::{
    Attempts, ConnectorFacts, ConnectorState, ConnectorStatus, ConnectorTopics, KafkaConnector, KafkaConnectorSpec,
    KafkaConnectorStatus, OffsetsAction, OffsetsAnswer, OffsetsRequest, RunState, TaskStatus,
};
pub use dependent::{DependentStatus, KafkaClusterRef, KafkaConnectRef};
pub use exporter::{EXPORTER_CONTAINER, Exporter};
pub use expose::{
    BootstrapService, BrokerOverride, BrokerServices, Expose, ExposeKind, IpFamily, IpFamilyPolicy, NodeAddressType,
    ParentRef, TrafficPolicy,
};
pub use exposed_service::{ExposedService, is_host, plain_host};
pub use kafka::{
    AdminServer, Companion, KafkaCluster, KafkaClusterSpec, Logging, Pool, RawConfig, Role, SecretKeyRef, SecretSetting,
};
pub use kafka_metrics::{ConfigMapKeyRef, KafkaMetrics};
pub use kafka_status::{KafkaClusterStatus, KafkaFacts, ListenerStatus, TenantStatus};
pub use layout::ClusterLayout;
pub use listener::{Authentication, AuthenticationKind, Authorization, Listener};
pub use mirror::{KafkaMirror, KafkaMirrorSpec, KafkaMirrorStatus, MirrorFacts, MirrorLag, TopicNames, mirror_keys};
pub use name_pattern::{NamePattern, Reach};
pub use node_marks::NodeMarks;
pub use overrides::{
    AppliedOverride, ContainerOverride, OperandOverride, OperandOverrideSpec, OperandOverrideStatus, OverrideProgress,
    OverrideState, Reached, Target, TargetKind,
};
pub use plugin::Plugin;
pub use pod::{
    ADMIN_SERVER_CONTAINER, CANARY_CONTAINER, DATA_VOLUME, KAFKA_CONTAINER, LAUNCHER_CONTAINER, OWN_VOLUME_PREFIX,
    PodSettings, Probes, ZOOKEEPER_CONTAINER, has_handler,
};
pub use preview::{
    Change, ChangeAction, ChangePreview, ChangePreviewSpec, ChangePreviewStatus, Destructive, DestructiveReason,
    Effect, FieldChange, ForeseenRestart, MOST_PREVIEWED, PartRef, ResourceName,
};
pub use problem::Problem;
pub use reason::StatusReason;
pub use rebalance::{PartitionReassignment, Rebalance, RebalanceStatus, ReplicaVolume};
pub use restarts::{Restarts, Unprotected};
pub use schema::crds;
pub use secrecy::Secrecy;
pub use set::SetSpec;
pub use sizing::Sizing;
pub use status::{
    IneffectiveRestartStatus, InitialNode, NodeStatus, NodeTimer, Notice, OrderedRestart, RollStatus, Status,
    WaveMember,
};
pub use storage::{Storage, StorageVolume};
pub use takeover::{DynamicSetting, QuorumKind, TakeoverPhase, TakeoverPreview, TakeoverStatus};
pub use tenant::Tenant;
pub use tiered_storage::TieredStorage;
pub use topic::{KafkaTopic, KafkaTopicSpec, KafkaTopicStatus, TopicFacts, WhenDeleted, collision_key};
pub use user::{
    AclOperation, AclPattern, AclPermission, AclRule, KafkaUser, KafkaUserSpec, KafkaUserStatus, Login, PasswordSource,
    Quotas, UserAuthentication, UserFacts,
};
pub use window::Window;
pub use zones::ZoneAwareness;
pub use zookeeper::{
    ClientAuthentication, MemberRole, ZooKeeperEnsemble, ZooKeeperEnsembleSpec, ZooKeeperEnsembleStatus,
    ZooKeeperFacts, ZooKeeperUser,
};
