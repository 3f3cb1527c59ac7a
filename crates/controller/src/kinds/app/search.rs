//! Elasticsearch 7 and later, and OpenSearch 2 and later.

use std::collections::BTreeMap;

use async_trait::async_trait;
use quorate_api::Scheme;
use quorate_clients::http::Method;
use quorate_node_spec::app::placeholder::{HOST, INITIAL_NODES, POD, ZONE};
use quorate_node_spec::app::{Precedence, Variable};
use quorate_planner::Nodes;
use quorate_planner::app::{Cluster, Replica};
use serde::Deserialize;

use crate::kinds::app::api::Api;
use crate::kinds::app::profile::{Profile, Setup, Stock, View, variable};
use crate::ports::http::{HttpChange, HttpError, HttpReads};

const EXCLUSIONS: &str = "/_cluster/voting_config_exclusions";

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
    metadata: Metadata,
}

#[derive(Deserialize)]
struct Member {
    name: String,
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

#[derive(Deserialize)]
struct Shard {
    index: String,
    shard: String,
    state: String,
    /// The node's name, or while the shard relocates `<source> -> <address> <id> <target>`.
    node: Option<String>,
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

    async fn greet(&self, http: &dyn HttpReads, api: &mut Api) -> Result<(), HttpError> {
        match self.health(http, api).await {
            Err(HttpError::Status(503)) => Err(HttpError::NotJoined),
            outcome => outcome.map(drop),
        }
    }

    async fn observe(&self, http: &dyn HttpReads, api: &Api) -> Result<View, HttpError> {
        let master = self.master;
        let fields = format!("{master}_node,nodes.*.name,metadata.cluster_coordination");
        let state: State =
            api.get(http, &format!("/_cluster/state/{master}_node,nodes,metadata?filter_path={fields}")).await?;
        let shards: Vec<Shard> = api.get(http, "/_cat/shards?format=json&h=index,shard,state,node").await?;
        let health = self.health(http, api).await?;

        let node = |id: &String| api.node(&state.nodes.get(id)?.name);
        let coordination = &state.metadata.cluster_coordination;
        let voters = || coordination.last_committed_config.iter().chain(&coordination.last_accepted_config);
        let mut cluster = Cluster {
            members: state.nodes.keys().filter_map(node).collect(),
            leader: node(&state.master_node),
            voters: voters().filter_map(node).collect(),
            ..Default::default()
        };
        for shard in shards {
            let names: Vec<&str> = shard.node.iter().flat_map(|node| node.split(' ')).collect();
            let copies = cluster.shards.entry(format!("{}/{}", shard.index, shard.shard)).or_default();
            let active = ["STARTED", "RELOCATING"].contains(&shard.state.as_str());
            copies.push(Replica { node: names.first().and_then(|name| api.node(name)), active });
            copies.extend(names.iter().skip(1).last().map(|target| Replica { node: api.node(target), active: false }));
        }
        // `_cat/shards` leaves out the indices that the user may not see. So a yellow status counts by itself if no
        // listed shard explains it.
        let is_explained = cluster.shards.values().flatten().any(|copy| !copy.active);
        if health == Colour::Red || health == Colour::Yellow && state.nodes.len() > 1 && !is_explained {
            cluster.complaint = Some("the cluster is not green".into());
        } else if voters().any(|id| !state.nodes.contains_key(id)) {
            cluster.complaint = Some("a node that votes is not connected".into());
        }
        let excluded =
            coordination.voting_config_exclusions.iter().filter_map(|exclusion| api.node(&exclusion.node_name));
        Ok(View { cluster, excluded: excluded.collect(), placement: None })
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

impl Search {
    async fn health(&self, http: &dyn HttpReads, api: &Api) -> Result<Colour, HttpError> {
        Ok(api.get::<Health>(http, &format!("/_cluster/health?{}_timeout=1s", self.master)).await?.status)
    }
}

#[cfg(test)]
mod tests {
    use quorate_planner::Safety;
    use serde_json::{Value, json};

    use super::*;
    use crate::kinds::app::scripted::{Script, app};

    fn elasticsearch(status: &str, present: i32, second_copy: (&str, Value), excluded: &[&str]) -> Script {
        let nodes: BTreeMap<_, _> =
            (0..present).map(|id| (format!("id{id}"), json!({"name": format!("a-{id}")}))).collect();
        let exclusions: Vec<_> =
            excluded.iter().map(|name| json!({"node_id": "_absent_", "node_name": name})).collect();
        let voters = ["id0", "id1", "id2"];
        let coordination = json!({"term": 4, "last_committed_config": voters, "last_accepted_config": voters, "voting_config_exclusions": exclusions});
        let shard = |(state, node): (&str, Value)| json!({"index": "logs", "shard": "0", "state": state, "node": node});
        Script(vec![
            (
                "/_cluster/health?master_timeout",
                json!({"cluster_name": "a", "status": status, "timed_out": false, "number_of_nodes": present}),
            ),
            (
                "/_cluster/state/master_node",
                json!({"master_node": "id1", "nodes": nodes, "metadata": {"cluster_coordination": coordination}}),
            ),
            ("/_cat/shards", json!([shard(("STARTED", json!("a-0"))), shard(second_copy)])),
        ])
    }

    async fn view(script: &Script) -> View {
        ELASTICSEARCH.observe(script, &script.api()).await.unwrap()
    }

    #[tokio::test]
    async fn the_next_node_waits_for_green_with_all_nodes_present() {
        let started = || ("STARTED", json!("a-1"));
        let well = app(3, view(&elasticsearch("green", 3, started(), &[])).await);
        assert_eq!((well.can_spare(0, &Nodes::new()), well.leader()), (Ok(vec![]), Some(1)));
        for (script, wanted, why) in [
            (elasticsearch("green", 2, started(), &[]), 3, "node 2 is not connected"),
            (elasticsearch("green", 2, started(), &[]), 2, "a node that votes is not connected"),
            (elasticsearch("yellow", 3, ("UNASSIGNED", Value::Null), &[]), 3, "a replica of logs/0"),
            (elasticsearch("yellow", 3, started(), &[]), 3, "not green"),
        ] {
            let blocker = app(wanted, view(&script).await).can_spare(0, &Nodes::new()).unwrap_err().to_string();
            assert!(blocker.contains(why), "{blocker}");
        }
    }

    #[tokio::test]
    async fn a_relocating_shard_keeps_both_its_nodes() {
        let app = app(1, view(&elasticsearch("green", 3, ("RELOCATING", json!("a-1 -> 10.0.0.9 id2 a-2")), &[])).await);
        assert!(
            [1, 2].iter().all(|node| matches!(app.can_leave(*node), Err(quorate_planner::Blocker::HoldsData { .. })))
        );
    }

    #[tokio::test]
    async fn exclusions_follow_the_nodes_that_leave() {
        let step = async |excluded: &[&str], leaving: &[i32]| {
            let script = elasticsearch("green", 3, ("STARTED", json!("a-1")), excluded);
            let change = ELASTICSEARCH.exclude(&script.api(), &view(&script).await, &leaving.iter().copied().collect());
            change.map(|change| change.purpose)
        };
        assert_eq!(step(&["a-2"], &[1, 2]).await.unwrap(), "exclude pod a-1 from voting");
        assert_eq!(step(&["a-2"], &[]).await.unwrap(), "clear the voting exclusions");
        assert_eq!([step(&["a-2"], &[2]).await, step(&[], &[]).await], [None, None]);
    }
}
