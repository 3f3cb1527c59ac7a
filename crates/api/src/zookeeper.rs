use std::collections::BTreeMap;

use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::schema::settings;
use crate::{Certificates, InitialNode, Metrics, Problem, RawConfig, SecretKeyRef, SetSpec, Status, Tls};

/// What the ensemble should be.
#[derive(CustomResource, KubeSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
#[kube(
    group = "quorate.dev",
    version = "v1",
    kind = "ZooKeeperEnsemble",
    doc = "An Apache ZooKeeper ensemble.",
    namespaced,
    status = "ZooKeeperEnsembleStatus",
    category = "quorate",
    shortname = "zke",
    printcolumn(name = "Version", type_ = "string", json_path = ".spec.version"),
    printcolumn(name = "Ready", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].status"),
    printcolumn(name = "Status", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].message"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    validation = Rule::new("self.metadata.name.matches('^[a-z]([-a-z0-9]{0,40}[a-z0-9])?$')")
        .message("metadata.name becomes part of Service names: use at most 42 lower-case letters, digits and hyphens, starting with a letter"),
    validation = Rule::new("self.spec.replicas <= 15")
        .message("spec.replicas: every write waits for a majority, so an ensemble has at most 15 members. Use 3 or 5"),
)]
#[serde(rename_all = "camelCase")]
pub struct ZooKeeperEnsembleSpec {
    /// The ZooKeeper release, such as `3.9.4`.
    #[schemars(length(max = 32))]
    #[x_kube(validation = Rule::new("self.matches('^v?3[.][89][.][0-9]+$')")
        .message("give a 3.8 or 3.9 version as three numbers, such as 3.9.4"))]
    pub version: String,

    /// An image laid out like the official `zookeeper`. Default: `zookeeper:<version>`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 512), pattern(r"^\S+$"))]
    pub image: Option<String>,

    /// Settings of `zoo.cfg`: strings, numbers, booleans or lists. ZooKeeper reads them at start, so a change needs a
    /// rolling restart.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(schema_with = "settings")]
    pub config: RawConfig,

    /// The namespaces whose pods may connect and whose `StatefulApp`s may use it, besides its own. `*` is all of them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 500), inner(length(max = 63), pattern(r"^([*]|[a-z0-9]([-a-z0-9]*[a-z0-9])?)$")))]
    pub allowed_namespaces: Vec<String>,

    /// Present (`{}` is enough): also a TLS port for clients, 2281. Port 2181 is then open only to the `StatefulApp`s that use it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub client_tls: Option<Tls>,

    /// Clients must log in, with SASL's DIGEST-MD5. A change of it, or of a password, is a rolling restart.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub client_authentication: Option<ClientAuthentication>,

    /// How long Quorate's certificates last.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub certificates: Option<Certificates>,

    /// Present (`{}` is enough): Prometheus metrics on each member, port 9404.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metrics: Option<Metrics>,

    #[serde(flatten)]
    pub set: SetSpec,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct ClientAuthentication {
    /// Who may log in.
    #[schemars(length(min = 1, max = 100))]
    pub users: Vec<ZooKeeperUser>,

    /// `true`: a client that does not log in is served too. It lets running clients get their credentials first.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub allow_anonymous: bool,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct ZooKeeperUser {
    /// The user's name. A znode's ACL names it as `sasl:<name>`.
    #[schemars(length(max = 64), pattern(r"^[A-Za-z0-9][-_.A-Za-z0-9]*$"))]
    pub name: String,

    /// Where its password is kept.
    pub password_from: SecretKeyRef,
}

impl ZooKeeperUser {
    /// ZooKeeper would read a name with `/` or `@` as a Kerberos principal, and give it another identity.
    pub fn is_name(name: &str) -> bool {
        name.len() <= 64
            && name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    }

    /// `at` is where the user stands in the spec.
    pub fn problem(&self, at: &str) -> Option<Problem> {
        let message = "use at most 64 letters, digits and -_. and start with a letter or a digit";
        (!Self::is_name(&self.name)).then(|| Problem::new(format!("{at}.name"), message))
    }
}

impl ZooKeeperEnsembleSpec {
    /// Each user, with where it stands in the spec.
    pub fn users(&self) -> Vec<(String, &ZooKeeperUser)> {
        let users = self.client_authentication.iter().flat_map(|authentication| &authentication.users);
        users.enumerate().map(|(index, user)| (format!("spec.clientAuthentication.users[{index}]"), user)).collect()
    }
}

pub type ZooKeeperEnsembleStatus = Status<MemberRole, ZooKeeperFacts>;

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, Copy, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum MemberRole {
    Leader,
    Follower,
    Observer,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
#[serde(rename_all = "camelCase")]
pub struct ZooKeeperFacts {
    /// The connection string for clients: every member's DNS name and client port.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub connection_string: Option<String>,

    /// The same for the TLS port, with `clientTls`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tls_connection_string: Option<String>,

    /// The id of the member that leads.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub leader: Option<i32>,

    /// The quorum's voters when a leader was last seen.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub voters: Vec<i32>,

    /// The initial members, which may bootstrap the ensemble. Emptied for good when the first leader is elected.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub founders: Vec<InitialNode>,
}
