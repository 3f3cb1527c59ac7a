//! Elasticsearch 7 and later, and OpenSearch 2 and later.

use std::collections::BTreeMap;

use async_trait::async_trait;
use quorate_api::Scheme;
use quorate_clients::http::Method;
use quorate_node_spec::app::placeholder::{HOST, INITIAL_NODES, POD, ZONE};
use quorate_node_spec::app::{Precedence, Variable};
use quorate_planner::app::{Cluster, Replica};
use quorate_planner::{NodeId, Nodes};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::kinds::app::api::Api;
use crate::kinds::app::indices;
use crate::kinds::app::profile::{Greeting, Profile, Setup, Stock, View, variable};
use crate::ports::http::{HttpChange, HttpError, HttpReads};

const EXCLUSIONS: &str = "/_cluster/voting_config_exclusions";
/// `filter_path` trims only the last hop. Without an index pattern that matches nothing, the master would send every
/// index's mappings to the node that is asked.
const COORDINATION: &str = "/_cluster/state/metadata/quorate-no-index*?filter_path=metadata.cluster_coordination";
const REPLICA_FIELDS: [&str; 4] = ["state", "node", "relocating_node", "searchOnly"];

pub struct Search {
    pool: &'static str,
    command: &'static [&'static str],
    data_path: &'static str,
    java_options: &'static str,
    /// What the system calls its elected node in settings and URLs.
    master: &'static str,
}

pub const ELASTICSEARCH: Search = Search {
    pool: "elasticsearch",
    command: &["/usr/local/bin/docker-entrypoint.sh", "eswrapper"],
    data_path: "/usr/share/elasticsearch/data",
    java_options: "ES_JAVA_OPTS",
    master: "master",
};
pub const OPENSEARCH: Search = Search {
    pool: "opensearch",
    command: &["/usr/share/opensearch/opensearch-docker-entrypoint.sh", "opensearch"],
    data_path: "/usr/share/opensearch/data",
    java_options: "OPENSEARCH_JAVA_OPTS",
    master: "cluster_manager",
};

#[derive(Deserialize)]
struct Health {
    status: Colour,
    active_shards: usize,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Colour {
    Green,
    Yellow,
    Red,
}

#[derive(Deserialize)]
struct State {
    #[serde(alias = "cluster_manager_node")]
    master_node: String,
    /// By the system's own node id, which is stored on the node's disk.
    nodes: BTreeMap<String, Member>,
    /// `filter_path` leaves it out if there is no index.
    #[serde(default)]
    routing_table: RoutingTable,
}

#[derive(Deserialize)]
struct Member {
    name: String,
}

#[derive(Deserialize)]
struct MetadataState {
    metadata: Metadata,
}

#[derive(Deserialize)]
struct Metadata {
    cluster_coordination: Coordination,
}

#[derive(Deserialize)]
struct Coordination {
    last_committed_config: Vec<String>,
    last_accepted_config: Vec<String>,
    #[serde(default)]
    voting_config_exclusions: Vec<Exclusion>,
}

#[derive(Deserialize)]
struct Exclusion {
    node_name: String,
}

#[derive(Deserialize, Default)]
struct RoutingTable {
    #[serde(default)]
    indices: BTreeMap<String, IndexRouting>,
}

#[derive(Deserialize)]
struct IndexRouting {
    shards: BTreeMap<String, Vec<ShardRouting>>,
}

/// One copy of a shard. Its nodes go by the system's own ids.
#[derive(Deserialize)]
struct ShardRouting {
    state: ShardState,
    node: Option<String>,
    relocating_node: Option<String>,
    #[serde(default, rename = "searchOnly")]
    search_only: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum ShardState {
    Started,
    Relocating,
    #[serde(other)]
    Other,
}

#[async_trait]
impl Profile for Search {
    fn stock(&self) -> Stock {
        Stock {
            pool: self.pool,
            command: self.command,
            user: 1000,
            data_path: self.data_path,
            writable_root: true,
            scheme: Scheme::Http,
            port: 9200,
            node_ports: &[("transport", 9300)],
            how_to_empty: "name its pod in the cluster setting cluster.routing.allocation.exclude._name",
            how_to_authorize: "set spec.health.credentialsSecret to a user who may monitor the cluster",
        }
    }

    fn variables(&self, setup: &Setup<'_>) -> Vec<Variable> {
        let heap = setup.heap_mebibytes;
        let mut variables = vec![
            variable(Precedence::Fixed, "node.name", POD),
            variable(Precedence::Fixed, "http.port", setup.port),
            variable(Precedence::Fixed, &format!("cluster.initial_{}_nodes", self.master), INITIAL_NODES),
            variable(Precedence::Default, "cluster.name", &setup.cluster_name),
            variable(Precedence::Default, "network.publish_host", HOST),
            variable(Precedence::Default, "discovery.seed_hosts", &setup.peers),
            variable(Precedence::Options, self.java_options, format!("-Xms{heap}m -Xmx{heap}m")),
        ];
        if setup.spec.set.zone_awareness.is_some() {
            variables.push(variable(Precedence::Fixed, "node.attr.zone", ZONE));
            variables.push(variable(Precedence::Default, "cluster.routing.allocation.awareness.attributes", "zone"));
        }
        variables
    }

    /// A node answers this only if it can reach its master.
    async fn greet(&self, http: &dyn HttpReads, api: &mut Api) -> Result<Greeting, HttpError> {
        let master = self.master;
        match api.get::<IgnoredAny>(http, &format!("/_cluster/state/{master}_node?{master}_timeout=1s")).await {
            Err(HttpError::Status(503)) => Err(HttpError::NotJoined),
            answer => answer.map(|_| Greeting::Ready),
        }
    }

    /// The master answers all of this from memory. `_cat/shards` would ask every node, and wait for the slowest.
    async fn observe(&self, http: &dyn HttpReads, api: &Api) -> Result<View, HttpError> {
        let master = self.master;
        let indices = indices::read(http, api).await;
        let MetadataState { metadata: Metadata { cluster_coordination: coordination } } =
            api.get(http, COORDINATION).await?;
        let health: Health = api.get(http, &format!("/_cluster/health?{master}_timeout=1s")).await?;
        let routing = REPLICA_FIELDS.map(|field| format!("routing_table.indices.*.shards.*.{field}")).join(",");
        let fields = format!("{master}_node,nodes.*.name,{routing}");
        let state: State =
            api.get(http, &format!("/_cluster/state/{master}_node,nodes,routing_table?filter_path={fields}")).await?;
        // An empty routing table would let every node go, so the health must bear it out.
        if state.routing_table.indices.is_empty() && (health.active_shards > 0 || health.status == Colour::Red) {
            return Err(if health.active_shards > 0 { HttpError::Malformed } else { HttpError::StateNotLoaded });
        }

        let ids: BTreeMap<&String, NodeId> =
            state.nodes.iter().filter_map(|(id, member)| Some((id, api.node(&member.name)?))).collect();
        let node = |id: &String| ids.get(id).copied();
        let replica = |copy: &ShardRouting| Replica {
            node: copy.node.as_ref().and_then(node),
            active: matches!(copy.state, ShardState::Started | ShardState::Relocating),
            can_lead: !copy.search_only,
            moving_to: copy.relocating_node.as_ref().and_then(node),
        };
        let voters = || coordination.last_committed_config.iter().chain(&coordination.last_accepted_config);
        let is_in_both = |id: &String| {
            coordination.last_committed_config.contains(id) && coordination.last_accepted_config.contains(id)
        };
        let mut cluster = Cluster {
            members: ids.values().copied().collect(),
            leader: node(&state.master_node),
            voters: voters().filter_map(node).collect(),
            ..Default::default()
        };
        for (name, index) in &state.routing_table.indices {
            for (shard, copies) in &index.shards {
                cluster.shards.insert(format!("{name}/{shard}"), copies.iter().map(replica).collect());
            }
        }
        // A yellow status counts by itself if no shard explains it.
        let is_explained = cluster.shards.values().flatten().any(|copy| !copy.active);
        if health.status == Colour::Red || health.status == Colour::Yellow && state.nodes.len() > 1 && !is_explained {
            cluster.complaint = Some("the cluster is not green".into());
        } else if voters().any(|id| !state.nodes.contains_key(id)) {
            cluster.complaint = Some("a node that votes is not connected".into());
        } else if !voters().all(is_in_both) {
            // An election needs a majority of each configuration, which their union does not show.
            cluster.complaint = Some("the set of nodes that vote is changing".into());
        }
        let excluded =
            coordination.voting_config_exclusions.iter().filter_map(|exclusion| api.node(&exclusion.node_name));
        Ok(View { cluster, excluded: excluded.collect(), indices: Some(indices), ..Default::default() })
    }

    fn exclude(&self, api: &Api, view: &View, leaving: &Nodes) -> Option<HttpChange> {
        // The list can only be cleared as a whole.
        if !view.excluded.is_subset(leaving) {
            let request = api.request(Method::DELETE, &format!("{EXCLUSIONS}?wait_for_removal=false"));
            return Some(HttpChange { purpose: "clear the voting exclusions".into(), request });
        }
        // The cluster allows ten exclusions at most. Adding several in one request would be no quicker.
        let next = leaving.iter().rev().take(10).find(|id| !view.excluded.contains(id))?;
        let pod = api.pod(*next);
        let request = api.request(Method::POST, &format!("{EXCLUSIONS}?timeout=3s&node_names={pod}"));
        Some(HttpChange { purpose: format!("exclude pod {pod} from voting"), request })
    }
}

#[cfg(test)]
mod tests {
    use quorate_planner::{Blocker, Safety};
    use serde_json::{Value, json};

    use super::*;
    use crate::kinds::app::scripted::{Script, app};

    fn started(node: &str) -> Value {
        json!({"state": "STARTED", "node": node, "relocating_node": null})
    }

    fn elasticsearch(status: &str, present: i32, second_copy: Value, excluded: &[&str]) -> Script {
        let nodes: BTreeMap<_, _> =
            (0..present).map(|id| (format!("id{id}"), json!({"name": format!("a-{id}")}))).collect();
        let exclusions: Vec<_> =
            excluded.iter().map(|name| json!({"node_id": "_absent_", "node_name": name})).collect();
        let voters = ["id0", "id1", "id2"];
        let coordination = json!({"term": 4, "last_committed_config": voters, "last_accepted_config": voters, "voting_config_exclusions": exclusions});
        let routing = json!({"indices": {"logs": {"shards": {"0": [started("id0"), second_copy]}}}});
        Script(vec![
            ("/_cluster/health?master_timeout", json!({"cluster_name": "a", "status": status, "active_shards": 2})),
            ("/_cluster/state/master_node,", json!({"master_node": "id1", "nodes": nodes, "routing_table": routing})),
            ("/_cluster/state/metadata/", json!({"metadata": {"cluster_coordination": coordination}})),
        ])
    }

    async fn view(script: &Script) -> View {
        ELASTICSEARCH.observe(script, &script.api()).await.unwrap()
    }

    #[tokio::test]
    async fn the_next_node_waits_for_green_with_all_nodes_present() {
        let well = app(3, view(&elasticsearch("green", 3, started("id1"), &[])).await);
        assert_eq!((well.can_spare(0, &Nodes::new()), well.leader()), (Ok(vec![]), Some(1)));
        let unassigned = json!({"state": "UNASSIGNED", "node": null, "relocating_node": null});
        let search_only = json!({"state": "STARTED", "node": "id1", "searchOnly": true});
        let mut changing = elasticsearch("green", 3, started("id1"), &[]);
        changing.0[2].1["metadata"]["cluster_coordination"]["last_committed_config"] = json!(["id0"]);
        for (script, wanted, why) in [
            (changing, 3, "the set of nodes that vote is changing"),
            (elasticsearch("green", 2, started("id1"), &[]), 3, "node 2 is not connected"),
            (elasticsearch("green", 2, started("id1"), &[]), 2, "a node that votes is not connected"),
            (elasticsearch("yellow", 3, unassigned, &[]), 3, "a replica of logs/0"),
            (elasticsearch("yellow", 3, started("id1"), &[]), 3, "not green"),
            (elasticsearch("green", 3, search_only, &[]), 3, "the only replica of logs/0 that can be its leader"),
        ] {
            let blocker = app(wanted, view(&script).await).can_spare(0, &Nodes::new()).unwrap_err().to_string();
            assert!(blocker.contains(why), "{blocker}");
        }
    }

    #[tokio::test]
    async fn a_relocating_shard_keeps_both_its_nodes_and_holds_no_restart() {
        let relocating = json!({"state": "RELOCATING", "node": "id1", "relocating_node": "id2"});
        let app = app(3, view(&elasticsearch("green", 3, relocating, &[])).await);
        assert!([1, 2].iter().all(|node| matches!(app.can_leave(*node), Err(Blocker::HoldsData { .. }))));
        assert_eq!(app.can_spare(0, &Nodes::new()), Ok(vec![]));
    }

    #[tokio::test]
    async fn an_empty_routing_table_is_believed_only_if_the_health_agrees() {
        for (status, active_shards, expected) in
            [("green", 0, None), ("green", 2, Some(HttpError::Malformed)), ("red", 0, Some(HttpError::StateNotLoaded))]
        {
            let mut script = elasticsearch(status, 3, started("id1"), &[]);
            script.0[0].1["active_shards"] = json!(active_shards);
            script.0[1].1.as_object_mut().unwrap().remove("routing_table");
            assert_eq!(ELASTICSEARCH.observe(&script, &script.api()).await.err(), expected, "{status}");
        }
    }

    #[tokio::test]
    async fn exclusions_follow_the_nodes_that_leave() {
        let step = async |excluded: &[&str], leaving: &[i32]| {
            let script = elasticsearch("green", 3, started("id1"), excluded);
            let change = ELASTICSEARCH.exclude(&script.api(), &view(&script).await, &leaving.iter().copied().collect());
            change.map(|change| change.purpose)
        };
        assert_eq!(step(&["a-2"], &[1, 2]).await.unwrap(), "exclude pod a-1 from voting");
        assert_eq!(step(&["a-2"], &[]).await.unwrap(), "clear the voting exclusions");
        assert_eq!([step(&["a-2"], &[2]).await, step(&[], &[]).await], [None, None]);
    }
}
