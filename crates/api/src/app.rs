use std::net::Ipv6Addr;

use k8s_openapi::api::networking::v1::NetworkPolicyPeer;
use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::schema::embedded;
use crate::{InitialNode, Problem, SetSpec, Status, ZooKeeperUser};

pub const APP_CONTAINER: &str = "app";
const USER_FIELD: &str = "spec.zookeeper.user";

/// What the app should be.
#[derive(CustomResource, KubeSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
#[kube(
    group = "quorate.dev",
    version = "v1",
    kind = "StatefulApp",
    doc = "A Solr, NiFi, Elasticsearch or OpenSearch cluster on its stock image.",
    namespaced,
    status = "StatefulAppStatus",
    category = "quorate",
    shortname = "sapp",
    printcolumn(name = "System", type_ = "string", json_path = ".spec.system"),
    printcolumn(name = "Ready", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].status"),
    printcolumn(name = "Status", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].message"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    validation = Rule::new("self.metadata.name.matches('^[a-z]([-a-z0-9]{0,36}[a-z0-9])?$')")
        .message("metadata.name becomes part of Service names: use at most 38 lower-case letters, digits and hyphens, starting with a letter"),
)]
#[serde(rename_all = "camelCase")]
pub struct StatefulAppSpec {
    /// The system to run. It decides the port, the command, the data path, each node's variables, and the health check
    /// between restarts.
    #[x_kube(validation = Rule::new("self == oldSelf").message("the volumes hold this system's data: make a new StatefulApp for another"))]
    pub system: AppSystem,

    /// The system's stock image, or one laid out like it.
    #[schemars(length(max = 512), pattern(r"^\S+$"))]
    pub image: String,

    /// What to run once the node's variables are set and ZooKeeper serves. Default: the stock image's entry point.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 100), inner(length(max = 65536)))]
    pub command: Vec<String>,

    /// The ZooKeeper that Solr or NiFi uses. A node starts only once that has a quorum.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub zookeeper: Option<ZooKeeperUse>,

    /// How the operator reaches the system's HTTP API.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub health: Option<Health>,

    /// The namespaces whose pods may reach its API, besides its own. `*` is all of them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 500), inner(length(max = 63), pattern(r"^([*]|[a-z0-9]([-a-z0-9]*[a-z0-9])?)$")))]
    pub allowed_namespaces: Vec<String>,

    /// Who may reach its API, as in a NetworkPolicy's `from`, in place of those namespaces.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(schema_with = "embedded::<Vec<NetworkPolicyPeer>>")]
    pub network_policy_peers: Vec<NetworkPolicyPeer>,

    #[serde(flatten)]
    pub set: SetSpec,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
pub enum AppSystem {
    Solr,
    NiFi,
    Elasticsearch,
    OpenSearch,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
#[serde(rename_all = "camelCase")]
pub struct ZooKeeperUse {
    /// A `ZooKeeperEnsemble`. Scaling it restarts no node.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ensemble: Option<EnsembleReference>,

    /// Or a ZooKeeper that is run elsewhere, such as `a:2181,b:2181`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 4096))]
    pub connection_string: Option<String>,

    /// The path that holds the app's data, such as `/catalog`. It is created, and cannot be changed. Default: the root.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 255))]
    pub chroot: Option<String>,

    /// For Solr: the user that it logs in as, with SASL's DIGEST-MD5. A change of it, or of its password, is a rolling
    /// restart.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user: Option<ZooKeeperUser>,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
pub struct EnsembleReference {
    /// The ensemble's name.
    #[schemars(length(max = 63), pattern(r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"))]
    pub name: String,

    /// Default: the app's own. An ensemble elsewhere must list the app's in `allowedNamespaces`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 63), pattern(r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"))]
    pub namespace: Option<String>,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
#[serde(rename_all = "camelCase")]
pub struct Health {
    /// Default: `HTTPS` for NiFi, and otherwise `HTTP`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scheme: Option<Scheme>,

    /// The port that the system is told to listen on. Default: 8983 for Solr, 8443 for NiFi, and otherwise 9200.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1024, max = 65535))]
    pub port: Option<u16>,

    /// A Secret with `username` and `password`, or with a client certificate in `tls.crt` and `tls.key`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253), pattern(r"^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$"))]
    pub credentials_secret: Option<String>,

    /// A Secret whose `ca.crt` signed the nodes' certificates. `HTTPS` needs it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253), pattern(r"^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$"))]
    pub ca_secret: Option<String>,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, Copy, PartialEq, Eq)]
#[serde(rename_all = "UPPERCASE")]
pub enum Scheme {
    Http,
    Https,
}

pub type StatefulAppStatus = Status<AppRole, AppFacts>;

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, Copy, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum AppRole {
    Leader,
    Member,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
#[serde(rename_all = "camelCase")]
pub struct AppFacts {
    /// The id of Solr's overseer, NiFi's coordinator or the elected master.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub leader: Option<i32>,

    /// Whether the cluster has ever been seen running. After that, no node may bootstrap a new one.
    #[serde(default)]
    pub formed: bool,

    /// The initial nodes, which may bootstrap an Elasticsearch or OpenSearch cluster. Emptied for good once it has
    /// formed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub founders: Vec<InitialNode>,
}

impl StatefulAppSpec {
    /// The user that it logs in to ZooKeeper as, with where that stands in the spec.
    pub fn zookeeper_user(&self) -> Option<(String, &ZooKeeperUser)> {
        Some((USER_FIELD.to_owned(), self.zookeeper.as_ref()?.user.as_ref()?))
    }
}

impl ZooKeeperUse {
    /// Without a slash at its end, so the root is empty.
    pub fn chroot(&self) -> &str {
        self.chroot.as_deref().unwrap_or_default().trim().trim_end_matches('/')
    }

    /// The connection string, normalized and with every port, or what is wrong with it.
    pub fn servers(&self) -> Option<Result<String, String>> {
        let servers = self.connection_string.as_ref()?.split(',').map(|server| address(server.trim()));
        Some(servers.collect::<Result<Vec<_>, _>>().map(|servers| servers.join(",")))
    }

    pub fn problems(&self) -> Vec<Problem> {
        let mut problems = Vec::from_iter(self.user.as_ref().and_then(|user| user.problem(USER_FIELD)));
        if self.ensemble.is_some() == self.connection_string.is_some() {
            problems.push(Problem::new("spec.zookeeper", "give either ensemble or connectionString"));
        }
        if let Some(Err(message)) = self.servers() {
            problems.push(Problem::new("spec.zookeeper.connectionString", message));
        }
        let chroot = self.chroot();
        let is_name = |name: &str| is_plain(name) && !matches!(name, "." | "..");
        let is_path = chroot.strip_prefix('/').is_some_and(|path| path.split('/').all(is_name));
        if !chroot.is_empty() && (!is_path || chroot.split('/').nth(1) == Some("zookeeper")) {
            let message = format!(
                "{chroot:?} cannot be used: write a path like /catalog, of letters, digits and -_. and outside /zookeeper"
            );
            problems.push(Problem::new("spec.zookeeper.chroot", message));
        }
        problems
    }
}

fn is_plain(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

fn address(server: &str) -> Result<String, String> {
    if server.contains('/') && !server.contains("://") {
        return Err(format!("{server:?} has a path: move that to spec.zookeeper.chroot"));
    }
    let (host, port) = server.rsplit_once(':').filter(|_| !server.ends_with(']')).unwrap_or((server, "2181"));
    let bracketed = host.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
    let is_host = bracketed.map_or_else(|| is_plain(host), |address| address.parse::<Ipv6Addr>().is_ok());
    match port.parse::<u16>() {
        Ok(port @ 1..) if is_host => Ok(format!("{}:{port}", host.to_ascii_lowercase())),
        _ => Err(format!("{server:?} is not host:port: write the servers like a:2181,b:2181")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn elsewhere(servers: &str, chroot: &str) -> ZooKeeperUse {
        ZooKeeperUse { connection_string: Some(servers.into()), chroot: Some(chroot.into()), ..Default::default() }
    }

    #[test]
    fn spellings_of_one_address_are_the_same() {
        let written = elsewhere(" ZK-1:2181, zk-2 ,[::1]\r\n", "/catalog/");
        assert_eq!(written.servers(), Some(Ok("zk-1:2181,zk-2:2181,[::1]:2181".into())));
        assert_eq!((written.chroot(), written.problems()), ("/catalog", vec![]));
    }

    #[test]
    fn what_is_malformed_is_refused_by_name() {
        let fields =
            |zookeeper: ZooKeeperUse| zookeeper.problems().into_iter().map(|problem| problem.field).collect::<Vec<_>>();
        for servers in
            ["", "a:2181,", "a:port", "a:0", "a:70000", "a b", "a:2181;b:2181", "zk://a:2181", "a:2181/solr", "::1"]
        {
            assert_eq!(fields(elsewhere(servers, "/")), ["spec.zookeeper.connectionString"], "{servers}");
        }
        for chroot in ["catalog", "/a//b", "/a b", "/../a", "/zookeeper/a", "/{host}"] {
            assert_eq!(fields(elsewhere("a", chroot)), ["spec.zookeeper.chroot"], "{chroot}");
        }
        assert_eq!(fields(ZooKeeperUse::default()), ["spec.zookeeper"]);
    }
}
