//! What is wrong with a spec, as far as that can be told without a cluster.

use quorate_api::{KafkaClusterSpec, KafkaUserSpec, Problem, ZooKeeperEnsembleSpec};

use crate::engine::accepted::Intent;
use crate::engine::spec::SpecOrigin;
use crate::kinds::kafka::render::{Secrets, render};
use crate::kinds::zookeeper::render::design;
use crate::objects::owner::Owner;
use crate::options::Options;
use crate::options::exposed_labels::ExposedLabels;
use crate::ports::kubernetes::Kind;
use crate::users::rights::Rights;

pub fn kafka(name: &str, spec: KafkaClusterSpec) -> Vec<Problem> {
    // Which node labels are exposed depends on the installation.
    let options =
        Options { exposed_node_labels: ExposedLabels::new(&[".*".into()]).unwrap_or_default(), ..Default::default() };
    let intent = Intent { spec, node_labels: Default::default(), overrides: Default::default() };
    let (owner, secrets) =
        (Owner::new(Kind::KafkaCluster, "default", name, ""), Secrets { values: &Default::default(), salt: "" });
    render(SpecOrigin::Requested, &owner, &intent, &secrets, &options).err().unwrap_or_default()
}

pub fn zookeeper(name: &str, spec: &ZooKeeperEnsembleSpec) -> Vec<Problem> {
    let mut problems = Vec::new();
    let design = design(&Owner::new(Kind::ZooKeeperEnsemble, "default", name, ""), spec, &mut problems);
    [problems, design.problems(&spec.set)].concat()
}

pub fn user(spec: &KafkaUserSpec) -> Option<Problem> {
    Rights::of_user("", spec).err()
}
