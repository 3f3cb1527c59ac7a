//! What ZooKeeper and the apps share: their spec describes one pool, whose nodes all vote.

use std::collections::BTreeSet;

use quorate_api::{Notice, Problem, Restarts, SetSpec, ZooKeeperUser};
use quorate_node_spec::{LiveSpec, Settings};
use quorate_planner::{NodeId, Nodes};

use crate::engine::accepted::Input;
use crate::engine::context::Context;
use crate::engine::desired::{CheckedChild, Desired};
use crate::engine::snapshot::Snapshot;
use crate::engine::spec::{ClusterSpec, SecretReference, SpecOrigin, Stored};
use crate::nodes::inventory::Inventory;
use crate::nodes::node_set::{NodeSet, PoolSpec, Server};
use crate::nodes::revision::{Revision, RevisionPart};
use crate::objects::child::Child;
use crate::objects::existing::Existing;
use crate::objects::network::{self, Port, Reach};
use crate::objects::owner::Owner;
use crate::options::Options;
use crate::state::NODE_LABEL;

const LONGEST_PASSWORD: usize = 1024;

/// A spec that embeds a [`SetSpec`].
pub trait HasOnePool: Stored {
    fn pool(&self) -> &SetSpec;
    fn pool_mut(&mut self) -> &mut SetSpec;
    /// The users whose passwords its nodes need, each with where it stands in the spec.
    fn zookeeper_users(&self) -> Vec<(String, &ZooKeeperUser)>;
}

impl<S: HasOnePool> ClusterSpec for S {
    type Pool = ();
    const KEEPS_SALT: bool = true;

    fn restarts(&self) -> Option<&Restarts> {
        self.pool().restarts.as_ref()
    }

    fn take_paused(&mut self) -> bool {
        std::mem::take(&mut self.pool_mut().paused)
    }

    fn retain_volumes_like(&mut self, newer: &Self) {
        self.pool_mut().storage.retain_like(&newer.pool().storage);
    }

    fn secret_settings(&self) -> Vec<SecretReference> {
        let reference = |(at, user): (String, &ZooKeeperUser)| SecretReference {
            key: user.name.clone(),
            field: format!("{at}.passwordFrom"),
            source: user.password_from.clone(),
        };
        self.zookeeper_users().into_iter().map(reference).collect()
    }
}

/// The part of a pool that its kind renders. [`SinglePool::render`] adds what all pools have in common.
pub struct PoolDesign {
    pub pool: &'static str,
    pub first_id: NodeId,
    /// Its `ports` are filled in from the two lists below.
    pub server: Server,
    /// Exposed by the Service for clients, and by the headless Service.
    pub client_ports: Vec<Port>,
    /// Only on the headless Service.
    pub node_ports: Vec<Port>,
    pub smallest_heap_mebibytes: u64,
    /// Whether the launcher logs in with the passwords too, and not only the server.
    pub launcher_logs_in: bool,
    /// What the launcher starts.
    pub launch: quorate_node_spec::Server,
    /// The parts that this kind adds to the revision.
    pub revision: Revision,
    pub warnings: Vec<Notice>,
}

impl PoolDesign {
    /// What is wrong with the fields that every pool has.
    pub fn problems(&self, spec: &SetSpec) -> Vec<Problem> {
        spec.problems(self.server.container, self.server.data_path, self.smallest_heap_mebibytes)
    }
}

/// What is wrong with a password. It never quotes one.
fn password_fault(password: &str, launcher_logs_in: bool) -> Option<String> {
    if password.is_empty() {
        Some("is empty: put a password there".into())
    } else if password.len() > LONGEST_PASSWORD {
        Some(format!("is longer than {LONGEST_PASSWORD} bytes: put only the password there"))
    } else {
        // Java hashes such a password as Latin-1 where it can, and the launcher's client always as UTF-8.
        let why =
            "is not ASCII, and ZooKeeper's clients differ in how they encode other characters: choose another password";
        (launcher_logs_in && !password.is_ascii()).then(|| why.to_owned())
    }
}

pub struct SinglePool {
    pub set: NodeSet,
    /// The nodes that the spec asks for.
    pub wanted: Nodes,
    leaving: Nodes,
    services: [Child; 2],
    policy: Child,
    node_labels: BTreeSet<String>,
    warnings: Vec<Notice>,
}

impl SinglePool {
    /// `design` renders the kind's own fields, and appends to its last argument whatever is wrong with them.
    pub fn render<S: HasOnePool>(
        context: &Context<'_, S>,
        input: &Input<S>,
        origin: SpecOrigin,
        design: impl FnOnce(&Owner, &S, &mut Vec<Problem>) -> PoolDesign,
        policy: impl FnOnce(&Owner, &S, &Options) -> Child,
    ) -> Result<Self, Vec<Problem>> {
        let intent = &input.intent;
        let (spec, options) = (intent.spec.pool(), context.options);
        let owner = context.owner.with_common(&spec.common_labels, &spec.common_annotations, [&spec.storage]);
        let (node_labels, mut problems) =
            options.exposed_node_labels.check(&intent.node_labels, spec.zone_awareness.as_ref());
        let design = design(&owner, &intent.spec, &mut problems);
        problems.extend(design.problems(spec));
        let mut passwords = Settings::new();
        for SecretReference { key, field, source } in intent.spec.secret_settings() {
            let password = input.secrets.get(&key).cloned().unwrap_or_default();
            if let Some(fault) = password_fault(&password, design.launcher_logs_in) {
                problems
                    .push(Problem::new(field, format!("the key {} of the Secret {} {fault}", source.key, source.name)));
            }
            passwords.insert(key, password);
        }
        let design = origin.admit(design, problems)?;

        let wanted = design.first_id..design.first_id + spec.replicas;
        let pool = PoolSpec {
            name: design.pool,
            field: "spec".into(),
            ids: wanted.clone(),
            sizing: spec.sizing(),
            pod: spec.pod.as_ref(),
            zones: spec.zone_awareness.as_ref(),
            shares_hosts: spec.shared_hosts,
        };
        let ports = [design.client_ports.clone(), design.node_ports].concat();
        let server = Server { ports: network::container_ports(&ports), ..design.server };
        let mut set = NodeSet::new(&owner, pool, server, design.launch, &intent.overrides, options);
        set.revision.extend(design.revision);
        if !passwords.is_empty() {
            set.revision.add(RevisionPart::Passwords, &(input.salt(), &passwords));
        }
        set.secret_settings = passwords;
        set.ids.end = wanted.end.max(set.running_end(&context.inventory));
        let services = [
            network::service(&owner, &owner.layout().nodes_service(design.pool), NODE_LABEL, &ports, Reach::EachPod),
            network::service(&owner, &set.name(), NODE_LABEL, &design.client_ports, Reach::AnyReadyPod),
        ];
        let (leaving, policy) = ((wanted.end..set.ids.end).collect(), policy(&owner, &intent.spec, options));
        Ok(Self { set, wanted: wanted.collect(), leaving, services, policy, node_labels, warnings: design.warnings })
    }
}

impl Desired for SinglePool {
    fn owner(&self) -> &Owner {
        &self.set.owner
    }

    fn sets(&self) -> Vec<&NodeSet> {
        vec![&self.set]
    }

    fn sets_mut(&mut self) -> Vec<&mut NodeSet> {
        vec![&mut self.set]
    }

    fn leaving(&self) -> &Nodes {
        &self.leaving
    }

    /// None. A node that is being scaled away votes until it stops, so a rolling restart includes it.
    fn spared(&self) -> Nodes {
        Nodes::new()
    }

    /// The pool grows again if a `needed` node has already been stopped, such as one that is still a voter.
    fn scale_down(&mut self, needed: &Nodes) -> Nodes {
        let end = self.set.ids.end.max(needed.last().map_or(0, |id| id + 1));
        self.leaving.extend(self.set.ids.end..end);
        self.set.ids.end = end;
        let removed = Nodes::from_iter(self.set.shrink(&self.leaving, needed));
        self.leaving.retain(|id| !removed.contains(id));
        removed
    }

    fn node_labels(&self) -> &BTreeSet<String> {
        &self.node_labels
    }

    fn warnings(&self) -> &[Notice] {
        &self.warnings
    }

    fn network(&self, _: &Options, _: &Inventory, _: &Existing) -> Vec<Child> {
        self.services.iter().chain([&self.policy]).cloned().collect()
    }

    fn checked_children(&self, _: &Options) -> Vec<CheckedChild> {
        vec![("spec".to_owned(), self.policy.clone())]
    }
}

impl<'a, S: HasOnePool> Snapshot<'a, S, SinglePool> {
    pub fn set(&self) -> &'a NodeSet {
        &self.desired.set
    }

    /// The mutable ConfigMap, with the node labels filled in.
    pub fn live_config(&self, spec: LiveSpec) -> Child {
        let node_labels = self.input.intent.node_labels.iter().cloned().collect();
        self.set().live_config(&LiveSpec { node_labels, ..spec }, Vec::new())
    }
}

#[test]
fn a_password_is_any_text_that_its_readers_agree_on() {
    let long = "x".repeat(LONGEST_PASSWORD + 1);
    // Whether it is refused for an ensemble, and for an app.
    for (password, expected) in
        [("a \"b\" ${c}\\\n", [false, false]), ("é", [false, true]), ("", [true, true]), (long.as_str(), [true, true])]
    {
        assert_eq!([false, true].map(|is_app| password_fault(password, is_app).is_some()), expected, "{password}");
    }
}
