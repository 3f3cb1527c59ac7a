//! Property tests with corrupted specs, and with corrupted answers from each system.

use futures::FutureExt;
use proptest::prelude::*;
use quorate_api::AppSystem;
use quorate_planner::{Nodes, Safety};
use serde_json::{Value, json};

use crate::kinds::app::profile::View;
use crate::kinds::app::render;
use crate::kinds::app::scripted::{Script, app};
use crate::kinds::app::systems::profile_of;
use crate::kinds::bad_input::{any_spec_renders_or_is_refused, seeded, spoilt};
use crate::ports::http::HttpError;
use crate::ports::kubernetes::Kind;

#[test]
fn any_spec_renders_or_is_refused_by_field() {
    any_spec_renders_or_is_refused(
        Kind::StatefulApp,
        render::design,
        &[
            include_str!("../../../../../docs/examples/solr.yaml"),
            include_str!("../../../../../docs/examples/nifi.yaml"),
            include_str!("../../../../../docs/examples/nifi-2.yaml"),
            include_str!("../../../../../docs/examples/opensearch.yaml"),
        ],
    );
}

type Answers = Vec<(&'static str, Value)>;

/// Each system's answers while node 2 of three is away. Those that it can do without are left out.
fn systems() -> [(AppSystem, Answers); 3] {
    let core = |id: i32| json!({"state": "active", "node_name": format!("a-{id}.nodes:8983_solr")});
    let collections = json!({"c": {"shards": {"s": {"replicas": {"r0": core(0), "r2": core(2)}}}}});
    let live = [0, 1].map(|id| core(id)["node_name"].take());
    let solr = vec![("CLUSTERSTATUS", json!({"cluster": {"collections": collections, "live_nodes": live}}))];
    let voters = ["id0", "id1", "id2"];
    let metadata = json!({"cluster_coordination": {"last_committed_config": voters, "last_accepted_config": voters}});
    let nodes = json!({"id0": {"name": "a-0"}, "id1": {"name": "a-1"}});
    let copies = json!([{"state": "STARTED", "node": "id0"}, {"state": "UNASSIGNED", "node": null}]);
    let routing = json!({"indices": {"i": {"shards": {"0": copies}}}});
    let search = vec![
        ("/health", json!({"status": "yellow", "active_shards": 1})),
        ("/metadata/", json!({"metadata": metadata})),
        ("routing_table", json!({"master_node": "id1", "nodes": nodes, "routing_table": routing})),
    ];
    let node = |id: i32, status: &str| json!({"address": format!("a-{id}.nodes"), "status": status, "roles": []});
    let nodes = [node(0, "CONNECTED"), node(1, "CONNECTED"), node(2, "DISCONNECTED")];
    let nifi = vec![("/cluster", json!({"cluster": {"nodes": nodes}}))];
    [(AppSystem::Solr, solr), (AppSystem::OpenSearch, search), (AppSystem::NiFi, nifi)]
}

fn observe(system: AppSystem, answers: Answers) -> Result<View, HttpError> {
    let script = Script(answers);
    profile_of(system).observe(&script, &script.api()).now_or_never().unwrap()
}

#[test]
fn an_answer_cut_at_any_byte_is_malformed() {
    for (system, answers) in systems() {
        assert_eq!(observe(system, answers.clone()).unwrap().cluster.members, [0, 1].into());
        for which in 0..answers.len() {
            let whole = answers[which].1.to_string();
            for cut in 0..whole.len() {
                let mut answers = answers.clone();
                answers[which].1 = json!(whole[..cut]);
                assert_eq!(observe(system, answers).unwrap_err(), HttpError::Malformed);
            }
        }
    }
}

#[test]
fn no_spoilt_answer_lets_a_second_node_go() {
    for (system, answers) in systems() {
        for which in 0..answers.len() {
            proptest!(seeded(), |(answer in spoilt(vec![answers[which].1.clone()]))| {
                let mut answers = answers.clone();
                answers[which].1 = answer;
                match observe(system, answers) {
                    Err(error) => prop_assert_eq!(error, HttpError::Malformed),
                    Ok(view) => {
                        let members = view.cluster.members.clone();
                        let app = app(3, view);
                        prop_assert!(members.iter().all(|node| app.can_spare(*node, &Nodes::new()).is_err()));
                    }
                }
            });
        }
    }
}
