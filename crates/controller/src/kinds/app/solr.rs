//! SolrCloud 9 and 10.

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use quorate_api::{Scheme, StatefulAppSpec};
use quorate_clients::http::{Method, Request};
use quorate_node_spec::app::placeholder::{HOST, ZONE, ZOOKEEPER};
use quorate_node_spec::app::{Precedence, Variable};
use quorate_planner::app::{Cluster, Replica};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::kinds::app::api::Api;
use crate::kinds::app::profile::{Greeting, Profile, Setup, Stock, View, variable};
use crate::ports::http::{HttpChange, HttpError, HttpReads};

pub const ZK_HOST: &str = "ZK_HOST";

const HEALTH: &str = "/solr/admin/info/health?wt=json";
/// Solr indents its answers by default, which makes a large cluster's several times as long.
const COLLECTIONS: &str = "/solr/admin/collections?wt=json&indent=false";
const PLACEMENT: &str = ".placement-plugin";
const AFFINITY: &str = "org.apache.solr.cluster.placement.plugins.AffinityPlacementFactory";
/// The variable and the system property that choose a plugin for a cluster that has none configured.
const DEFAULT_PLACEMENT: (&str, &str) = ("SOLR_PLACEMENTPLUGIN_DEFAULT", "solr.placementplugin.default");

pub struct Solr;

#[derive(Deserialize)]
struct ClusterStatus {
    cluster: State,
}

/// Solr's own `health` field is not read, because it can stay green while a replica is dead.
#[derive(Deserialize)]
struct State {
    collections: BTreeMap<String, Collection>,
    live_nodes: BTreeSet<String>,
    #[serde(default)]
    properties: Value,
}

#[derive(Deserialize)]
struct Collection {
    shards: BTreeMap<String, Shard>,
}

#[derive(Deserialize)]
struct Shard {
    replicas: BTreeMap<String, Core>,
}

#[derive(Deserialize)]
struct Core {
    state: String,
    node_name: String,
    #[serde(default, rename = "type")]
    kind: ReplicaType,
}

#[derive(Deserialize, Default, PartialEq)]
#[serde(rename_all = "UPPERCASE")]
enum ReplicaType {
    #[default]
    Nrt,
    Tlog,
    /// `PULL`, or a type of a later release.
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Overseer {
    /// Absent if the cluster runs without an overseer.
    leader: Option<String>,
}

#[async_trait]
impl Profile for Solr {
    fn stock(&self) -> Stock {
        Stock {
            pool: "solr",
            command: &["docker-entrypoint.sh", "solr-foreground"],
            user: 8983,
            data_path: "/var/solr",
            writable_root: false,
            scheme: Scheme::Http,
            port: 8983,
            node_ports: &[],
            how_to_empty: "move its replicas with REPLACENODE, or delete them",
            how_to_authorize: "set spec.health.credentialsSecret to a user with the permissions health and collection-admin-read",
        }
    }

    fn variables(&self, setup: &Setup<'_>) -> Vec<Variable> {
        let heap = setup.heap_mebibytes;
        let mut variables = vec![
            // Solr 10 renamed both.
            variable(Precedence::Fixed, "SOLR_HOST", HOST),
            variable(Precedence::Fixed, "SOLR_HOST_ADVERTISE", HOST),
            variable(Precedence::Fixed, "SOLR_PORT", setup.port),
            variable(Precedence::Fixed, "SOLR_PORT_LISTEN", setup.port),
            variable(Precedence::Default, "SOLR_JAVA_MEM", format!("-Xms{heap}m -Xmx{heap}m")),
            variable(Precedence::Options, "SOLR_OPTS", format!("-Davailability_zone={ZONE}")),
        ];
        let address = setup.spec.zookeeper.as_ref().map(|zookeeper| format!("{ZOOKEEPER}{}", zookeeper.chroot()));
        variables.extend(address.map(|address| variable(Precedence::Fixed, ZK_HOST, address)));
        variables
    }

    /// A node may become live while the cluster still lists its replicas as they were before it stopped. Only the node
    /// knows better.
    async fn greet(&self, http: &dyn HttpReads, api: &mut Api) -> Result<Greeting, HttpError> {
        match api.get::<IgnoredAny>(http, &format!("{HEALTH}&requireHealthyCores=true")).await {
            // A node without ZooKeeper gives the same status.
            Err(HttpError::Status(503)) => api.get::<IgnoredAny>(http, HEALTH).await.map(|_| Greeting::Recovering),
            answer => answer.map(|_| Greeting::Ready),
        }
    }

    async fn observe(&self, http: &dyn HttpReads, api: &Api) -> Result<View, HttpError> {
        // OVERSEERSTATUS waits in the overseer's queue, and only orders the restarts. So it may fail, and goes first to
        // keep the replicas' states fresh.
        let overseer = api.get::<Overseer>(http, &format!("{COLLECTIONS}&action=OVERSEERSTATUS")).await;
        let leader = overseer.ok().and_then(|overseer| overseer.leader);
        let ClusterStatus { cluster: state } = api.get(http, &format!("{COLLECTIONS}&action=CLUSTERSTATUS")).await?;
        // Such as `host:8983_solr`.
        let node = |name: &String| api.node(name.split(':').next()?);
        let replica = |core: &Core| Replica {
            node: node(&core.node_name),
            active: core.state == "active" && state.live_nodes.contains(&core.node_name),
            can_lead: core.kind != ReplicaType::Other,
            moving_to: None,
        };
        let shards = state.collections.iter().flat_map(|(name, collection)| {
            collection
                .shards
                .iter()
                .map(move |(id, shard)| (format!("{name}/{id}"), shard.replicas.values().map(replica).collect()))
        });
        let cluster = Cluster {
            members: state.live_nodes.iter().filter_map(node).collect(),
            leader: leader.as_ref().and_then(node),
            shards: shards.collect(),
            ..Default::default()
        };
        Ok(View { cluster, placement: state.properties["plugin"].get(PLACEMENT).cloned(), ..Default::default() })
    }

    /// A plugin that the user has chosen is left alone.
    fn place_by_zone(&self, api: &Api, view: &View, spec: &StatefulAppSpec) -> Option<HttpChange> {
        // By default the plugin places no replica on a node with less than several gigabytes free.
        let ours = json!({"name": PLACEMENT, "class": AFFINITY, "config": {"minimalFreeDiskGB": 0}});
        let mut env = spec.set.pod.iter().flat_map(|pod| &pod.env);
        let has_default = env.any(|it| {
            it.name == DEFAULT_PLACEMENT.0 || it.value.as_ref().is_some_and(|it| it.contains(DEFAULT_PLACEMENT.1))
        });
        let (purpose, body) = match (&view.placement, spec.set.zone_awareness.is_some() && !has_default) {
            (None, true) => ("have Solr place replicas by zone", json!({"add": ours})),
            (Some(found), false) if *found == ours => ("remove Solr's placement by zone", json!({"remove": PLACEMENT})),
            _ => return None,
        };
        let request = Request { json: Some(body.to_string()), ..api.request(Method::POST, "/api/cluster/plugin") };
        Some(HttpChange { purpose: purpose.into(), request })
    }
}

#[cfg(test)]
mod tests {
    use quorate_planner::app::App;
    use quorate_planner::{Blocker, Nodes, Safety};

    use super::*;
    use crate::kinds::app::scripted::{Script, app};

    async fn green(second_replica: &str, live: &[i32], wanted: i32) -> App {
        let name = |id: &i32| format!("a-{id}.nodes:8983_solr");
        let replicas = json!({
            "core_node2": {"core": "books_shard1_replica_n1", "node_name": name(&0), "state": "active", "leader": "true"},
            "core_node4": {"core": "books_shard1_replica_n3", "node_name": name(&2), "state": second_replica},
        });
        let books = json!({"health": "GREEN", "shards": {"shard1": {"state": "active", "health": "GREEN", "replicas": replicas}}});
        let cluster = json!({"collections": {"books": books}, "live_nodes": live.iter().map(name).collect::<Vec<_>>()});
        let script = Script(vec![
            ("CLUSTERSTATUS", json!({"cluster": cluster})),
            ("OVERSEERSTATUS", json!({"leader": name(&1)})),
        ]);
        app(wanted, Solr.observe(&script, &script.api()).await.unwrap())
    }

    #[tokio::test]
    async fn green_beside_a_dead_replica_holds_the_next_node() {
        let well = green("active", &[0, 1, 2], 3).await;
        assert_eq!((well.can_spare(0, &Nodes::new()), well.leader()), (Ok(vec![]), Some(1)));
        for app in [
            green("down", &[0, 1, 2], 3).await,
            green("recovering", &[0, 1, 2], 3).await,
            green("active", &[0, 1], 2).await,
        ] {
            let blocker = app.can_spare(1, &Nodes::new()).unwrap_err().to_string();
            assert!(blocker.contains("a replica of books/shard1 is not active"), "{blocker}");
        }
    }

    #[tokio::test]
    async fn only_nrt_and_tlog_replicas_can_take_over_and_the_overseer_need_not_answer() {
        let core =
            |id: i32, kind: &str| json!({"node_name": format!("a-{id}:8983_solr"), "state": "active", "type": kind});
        for (kind, can_take_over) in [("NRT", true), ("TLOG", true), ("PULL", false), ("NEWER", false)] {
            let shards = json!({"shard1": {"replicas": {"a": core(0, "TLOG"), "b": core(1, kind)}}});
            let cluster =
                json!({"collections": {"books": {"shards": shards}}, "live_nodes": ["a-0:8983_solr", "a-1:8983_solr"]});
            let script = Script(vec![("CLUSTERSTATUS", json!({"cluster": cluster}))]);
            let app = app(2, Solr.observe(&script, &script.api()).await.unwrap());
            let expected =
                (!can_take_over).then(|| Blocker::ShardUnprotected { node: 0, shard: "books/shard1".into() });
            assert_eq!((app.can_spare(0, &Nodes::new()).err(), app.leader()), (expected, None), "{kind}");
        }
    }

    struct Health {
        is_live: bool,
        has_healthy_cores: bool,
    }

    #[async_trait]
    impl HttpReads for Health {
        async fn send(&self, request: &Request) -> Result<Vec<u8>, HttpError> {
            let is_ok = self.is_live && (self.has_healthy_cores || !request.url.contains("requireHealthyCores=true"));
            if is_ok { Ok(br#"{"status": "OK"}"#.to_vec()) } else { Err(HttpError::Status(503)) }
        }
    }

    #[tokio::test]
    async fn a_live_node_whose_cores_are_not_healthy_is_recovering() {
        for (is_live, has_healthy_cores, expected) in [
            (true, true, Ok(Greeting::Ready)),
            (true, false, Ok(Greeting::Recovering)),
            (false, true, Err(HttpError::Status(503))),
        ] {
            let mut api = Script(Vec::new()).api();
            assert_eq!(Solr.greet(&Health { is_live, has_healthy_cores }, &mut api).await, expected);
        }
    }

    #[tokio::test]
    async fn an_answer_without_the_collections_is_not_an_empty_cluster() {
        let script = Script(vec![("STATUS", json!({"cluster": {"live_nodes": []}}))]);
        assert_eq!(Solr.observe(&script, &script.api()).await.unwrap_err(), HttpError::Malformed);
    }
}
