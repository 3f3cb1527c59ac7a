//! What the controller and the launcher agree on for a ZooKeeper member.

use serde::{Deserialize, Serialize};

use crate::Settings;

pub const DATA: &str = "/data";
pub const CLIENT_PORT: u16 = 2181;
pub const TLS_CLIENT_PORT: u16 = 2281;
pub const QUORUM_PORT: u16 = 2888;
pub const ELECTION_PORT: u16 = 3888;

/// The SASL user that the operator logs in as.
pub const OPERATOR_USER: &str = "quorate-operator";

pub const INIT_LIMIT: &str = "initLimit";
/// The launcher raises this value for a large heap, unless [`ZooKeeper::keeps_init_limit`] is set.
pub const DEFAULT_INIT_LIMIT: &str = "10";

/// File names in [`crate::path::TLS`].
pub mod file {
    /// The key and certificate for traffic between members.
    pub const MEMBER_KEYSTORE: &str = "member.pem";
    /// The key and certificate that clients see.
    pub const CLIENT_KEYSTORE: &str = "client.pem";
    /// The digest of the super user's password, with which the operator runs `reconfig`.
    pub const SUPER_DIGEST: &str = "super-digest";
    /// The password of [`super::OPERATOR_USER`].
    pub const OPERATOR_PASSWORD: &str = "operator-password";
}

/// What the launcher answers on the client port while it waits for a permit, so that the operator knows which disks are
/// empty. A launcher that refuses its volume answers with [`crate::Refusal::line`].
pub const WAITS_EMPTY: &str = "quorate: this member has an empty disk, and waits for a permit";
pub const WAITS_WITH_DATA: &str = "quorate: this member has imported data, and waits for a permit";

#[derive(Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
#[serde(rename_all = "camelCase")]
pub struct ZooKeeper {
    pub heap_mebibytes: u64,
    pub client_tls: bool,
    pub metrics: bool,
    pub settings: Settings,
    /// Whether the user has asked for [`DEFAULT_INIT_LIMIT`] itself.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub keeps_init_limit: bool,
    /// Whether clients can log in, with the passwords in [`crate::file::SECRET_SETTINGS`].
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub sasl: bool,
}

/// The value of [`crate::annotation::PERMIT`] on a member's pod. It has the voters that the member starts with.
#[derive(Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Permit {
    /// Lines from [`server_line`].
    pub voters: Vec<String>,
    /// Whether the member may vote before it has any data, as it must to bootstrap an ensemble.
    #[serde(rename = "founding")]
    pub bootstraps: bool,
}

/// ZooKeeper's `peerType`. Only a participant votes.
#[derive(Debug, Clone, Copy)]
pub enum PeerType {
    Participant,
    Observer,
}

/// A member, as the dynamic configuration lists it.
pub fn server_line(id: i32, host: &str, peer_type: PeerType) -> String {
    let peer_type = match peer_type {
        PeerType::Participant => "participant",
        PeerType::Observer => "observer",
    };
    format!("server.{id}={host}:{QUORUM_PORT}:{ELECTION_PORT}:{peer_type};{CLIENT_PORT}")
}
