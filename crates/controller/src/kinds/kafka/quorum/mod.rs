//! The KRaft quorum: the cluster's id and bootstrap, its voters, and the format of its metadata.

pub mod cluster_id;
pub mod metadata_version;
pub mod voters;
