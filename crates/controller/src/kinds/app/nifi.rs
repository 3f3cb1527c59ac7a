//! NiFi 1 and 2.

use std::collections::BTreeMap;

use async_trait::async_trait;
use quorate_api::Scheme;
use quorate_clients::http::{Login, Method, Request};
use quorate_node_spec::app::placeholder::{HOST, ZOOKEEPER};
use quorate_node_spec::app::{Edit, Precedence, Variable};
use quorate_planner::app::Cluster;
use serde::Deserialize;

use crate::kinds::app::api::Api;
use crate::kinds::app::profile::{Connection, Greeting, Profile, Setup, Stock, View, variable};
use crate::ports::http::{HttpError, HttpReads, TokenExchange};

const CONF: &str = "/opt/nifi/nifi-current/conf";
const DATA: &str = "/opt/nifi/data";
const SUMMARY: &str = "/nifi-api/flow/cluster/summary";
const PROTOCOL_PORT: i32 = 11443;
/// Each config file, with the default paths in it that are redirected to the volume, so that their data outlives the
/// pod.
const STATE: [(&str, &[&str]); 3] = [
    (
        "nifi.properties",
        &[
            "conf/flow.json.gz",
            "conf/flow.xml.gz",
            "conf/archive",
            "database_repository",
            "flowfile_repository",
            "content_repository",
            "provenance_repository",
            "nar_repository",
            "assets",
            "connector_assets",
        ],
    ),
    ("state-management.xml", &["state/local"]),
    ("authorizers.xml", &["conf/users.xml", "conf/authorizations.xml"]),
];

pub struct NiFi;

#[derive(Deserialize)]
struct Entity {
    cluster: Members,
}

#[derive(Deserialize)]
struct Members {
    nodes: Vec<Member>,
}

#[derive(Deserialize)]
struct Member {
    address: String,
    status: Status,
    #[serde(default)]
    roles: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Status {
    Connected,
    Offloaded,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SummaryEntity {
    cluster_summary: Summary,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Summary {
    connected_to_cluster: bool,
}

#[async_trait]
impl Profile for NiFi {
    fn stock(&self) -> Stock {
        Stock {
            pool: "nifi",
            command: &["/opt/nifi/scripts/start.sh"],
            user: 1000,
            data_path: DATA,
            writable_root: true,
            scheme: Scheme::Https,
            port: 8443,
            node_ports: &[("cluster", PROTOCOL_PORT), ("load-balance", 6342), ("site-to-site", 10000)],
            how_to_empty: "disconnect it and offload it in NiFi",
            // A node passes the request on to the coordinator, under its own certificate.
            how_to_authorize: "set spec.health.credentialsSecret to a user who may view the user interface and the controller, and give each node's identity the policy \"proxy user requests\"",
        }
    }

    fn variables(&self, setup: &Setup<'_>) -> Vec<Variable> {
        let web = if setup.scheme == Scheme::Https { "NIFI_WEB_HTTPS" } else { "NIFI_WEB_HTTP" };
        let heap = format!("{}m", setup.heap_mebibytes);
        let mut variables = vec![
            variable(Precedence::Fixed, "NIFI_CLUSTER_IS_NODE", true),
            variable(Precedence::Fixed, "NIFI_CLUSTER_ADDRESS", HOST),
            variable(Precedence::Fixed, "NIFI_CLUSTER_NODE_PROTOCOL_PORT", PROTOCOL_PORT),
            // The cluster lists a node by this name.
            variable(Precedence::Fixed, &format!("{web}_HOST"), HOST),
            variable(Precedence::Fixed, &format!("{web}_PORT"), setup.port),
            variable(Precedence::Default, "NIFI_CLUSTER_LOAD_BALANCE_HOST", HOST),
            variable(Precedence::Default, "NIFI_REMOTE_INPUT_HOST", HOST),
            variable(Precedence::Default, "NIFI_JVM_HEAP_INIT", &heap),
            variable(Precedence::Default, "NIFI_JVM_HEAP_MAX", &heap),
        ];
        if let Some(zookeeper) = &setup.spec.zookeeper {
            variables.push(variable(Precedence::Fixed, "NIFI_ZK_CONNECT_STRING", ZOOKEEPER));
            let root = Some(zookeeper.chroot()).filter(|chroot| !chroot.is_empty());
            variables.extend(root.map(|root| variable(Precedence::Fixed, "NIFI_ZK_ROOT_NODE", root)));
        }
        variables
    }

    fn edits(&self) -> Vec<Edit> {
        let edit = |file: &str, path: &str| Edit {
            file: format!("{CONF}/{file}"),
            from: format!("./{path}"),
            to: format!("{DATA}/{}", path.trim_start_matches("conf/")),
        };
        STATE.iter().flat_map(|(file, paths)| paths.iter().map(move |path| edit(file, path))).collect()
    }

    async fn greet(&self, http: &dyn HttpReads, api: &mut Api) -> Result<Greeting, HttpError> {
        let SummaryEntity { cluster_summary } = summary(http, api).await?;
        if cluster_summary.connected_to_cluster { Ok(Greeting::Ready) } else { Err(HttpError::NotJoined) }
    }

    async fn observe(&self, http: &dyn HttpReads, api: &Api) -> Result<View, HttpError> {
        let Entity { cluster: Members { nodes } } = api.get(http, "/nifi-api/controller/cluster").await?;
        let (mut cluster, mut connections) = (Cluster::default(), BTreeMap::new());
        for member in &nodes {
            let Some(id) = api.node(&member.address) else { continue };
            let connection = match member.status {
                Status::Connected => Connection::Connected,
                Status::Offloaded => Connection::Offloaded,
                Status::Other => Connection::Other,
            };
            cluster.members.extend((connection == Connection::Connected).then_some(id));
            cluster.leader =
                member.roles.iter().any(|role| role == "Cluster Coordinator").then_some(id).or(cluster.leader);
            // An address may be listed twice, for the node on an earlier volume and for today's.
            let known = connections.entry(id).or_insert(connection);
            *known = connection.max(*known);
        }
        Ok(View { cluster, connections: Some(connections), ..Default::default() })
    }
}

/// First exchanges a password for a token, which is valid only on the node that issued it.
async fn summary(http: &dyn HttpReads, api: &mut Api) -> Result<SummaryEntity, HttpError> {
    let Some(Login::Basic { username, password }) = api.access.login.clone() else {
        return api.get(http, SUMMARY).await;
    };
    let login = Some(Login::Form { username, password });
    let request = Request { login, ..api.request(Method::POST, "/nifi-api/access/token") };
    let mut exchange = TokenExchange { app: api.domain.clone(), request, renew: false };
    loop {
        api.access.login = Some(Login::Bearer(http.token(&exchange).await?));
        match api.get::<SummaryEntity>(http, SUMMARY).await {
            Err(HttpError::Status(401)) if !exchange.renew => exchange.renew = true,
            answer => return answer,
        }
    }
}

#[cfg(test)]
mod tests {
    use quorate_planner::{Nodes, Safety};
    use serde_json::json;

    use super::*;
    use crate::kinds::app::scripted::{Script, app};

    /// Node 2 is listed once for each status.
    async fn with_third(statuses: &[&str]) -> View {
        let node = |id: i32, status: &str, roles: &[&str]| {
            json!({"nodeId": format!("5f0c-{id}"), "address": format!("a-{id}.nodes"), "apiPort": 8443, "status": status,
                   "roles": roles, "activeThreadCount": 0, "queued": "0 / 0 bytes", "events": []})
        };
        let mut nodes = vec![node(0, "CONNECTED", &["Primary Node"]), node(1, "CONNECTED", &["Cluster Coordinator"])];
        nodes.extend(statuses.iter().map(|status| node(2, status, &[])));
        let script =
            Script(vec![("/controller/cluster", json!({"cluster": {"nodes": nodes, "generated": "10:15:00 UTC"}}))]);
        NiFi.observe(&script, &script.api()).await.unwrap()
    }

    #[tokio::test]
    async fn the_next_node_waits_until_every_node_is_connected() {
        let well = app(3, with_third(&["CONNECTED"]).await);
        assert_eq!((well.can_spare(0, &Nodes::new()), well.leader()), (Ok(vec![]), Some(1)));
        for status in ["CONNECTING", "DISCONNECTED", "OFFLOADED"] {
            let blocker = app(3, with_third(&[status]).await).can_spare(0, &Nodes::new()).unwrap_err().to_string();
            assert!(blocker.contains("node 2 is not connected"), "{blocker}");
        }
    }

    #[tokio::test]
    async fn a_node_is_offloaded_only_if_all_its_entries_say_so() {
        for (statuses, expected) in [
            (vec!["OFFLOADED"], Some(Connection::Offloaded)),
            (vec!["OFFLOADING"], Some(Connection::Other)),
            (vec!["DISCONNECTED", "OFFLOADED"], Some(Connection::Other)),
            (vec!["OFFLOADED", "CONNECTED"], Some(Connection::Connected)),
            (vec![], None),
        ] {
            assert_eq!(with_third(&statuses).await.connections.unwrap().get(&2).copied(), expected, "{statuses:?}");
        }
    }

    /// Has an old token at hand, which the node rejects.
    struct Expired;

    #[async_trait]
    impl HttpReads for Expired {
        async fn send(&self, request: &Request) -> Result<Vec<u8>, HttpError> {
            match &request.login {
                Some(Login::Bearer(token)) if token == "new" => {
                    Ok(json!({"clusterSummary": {"connectedToCluster": true}}).to_string().into_bytes())
                }
                _ => Err(HttpError::Status(401)),
            }
        }

        async fn token(&self, exchange: &TokenExchange) -> Result<String, HttpError> {
            Ok(if exchange.renew { "new" } else { "old" }.to_owned())
        }
    }

    #[tokio::test]
    async fn a_token_that_is_rejected_is_renewed() {
        let mut api = Script(Vec::new()).api();
        api.access.login = Some(Login::Basic { username: "me".into(), password: "secret".into() });
        assert_eq!(NiFi.greet(&Expired, &mut api).await, Ok(Greeting::Ready));
    }

    #[tokio::test]
    async fn a_password_becomes_a_token_and_a_node_outside_the_cluster_is_not_back() {
        let summary = json!({"clusterSummary": {"connectedNodeCount": 2, "totalNodeCount": 3, "clustered": true, "connectedToCluster": false}});
        let script = Script(vec![("/access/token", json!("eyJ.token")), ("/flow/cluster/summary", summary)]);
        let mut api = script.api();
        api.access.login = Some(Login::Basic { username: "me".into(), password: "secret".into() });
        assert_eq!(NiFi.greet(&script, &mut api).await, Err(HttpError::NotJoined));
        assert!(matches!(api.access.login, Some(Login::Bearer(token)) if token == "eyJ.token"));
    }
}
