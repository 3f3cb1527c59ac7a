//! What the kinds with one pool share. ZooKeeper and the apps also share their spec's fields, and their nodes all vote.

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
use crate::ports::kubernetes::Kind;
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
    /// Its `ports` are filled in from the two lists below, which are as in [`Surroundings`].
    pub server: Server,
    pub client_ports: Vec<Port>,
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

/// What a pool has besides its nodes.
pub struct Surroundings {
    /// Exposed by the Service for clients, and by the headless Service.
    pub client_ports: Vec<Port>,
    /// Only on the headless Service.
    pub node_ports: Vec<Port>,
    /// The NetworkPolicy.
    pub policy: CheckedChild,
    /// What is written for the nodes elsewhere, and must not be somebody else's.
    pub other_names: Vec<(Kind, String)>,
    pub node_labels: BTreeSet<String>,
    pub warnings: Vec<Notice>,
}

pub struct SinglePool {
    pub set: NodeSet,
    /// The nodes that the spec asks for.
    pub wanted: Nodes,
    leaving: Nodes,
    surroundings: Surroundings,
}

impl SinglePool {
    /// `set` has the nodes that the spec asks for. Those that run beyond them are added, as leaving.
    pub fn new(mut set: NodeSet, inventory: &Inventory, surroundings: Surroundings) -> Self {
        let wanted = set.ids.clone();
        set.ids.end = wanted.end.max(set.running_end(inventory));
        let leaving = (wanted.end..set.ids.end).collect();
        Self { set, wanted: wanted.collect(), leaving, surroundings }
    }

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

        let pool = PoolSpec {
            name: design.pool,
            field: "spec".into(),
            ids: design.first_id..design.first_id + spec.replicas,
            sizing: spec.sizing(),
            pod: spec.pod.as_ref(),
            zones: spec.zone_awareness.as_ref(),
            shares_hosts: spec.shared_hosts,
        };
        let ports = [design.client_ports.as_slice(), design.node_ports.as_slice()].concat();
        let server = Server { ports: network::container_ports(&ports), ..design.server };
        let mut set = NodeSet::new(&owner, pool, server, design.launch, &intent.overrides, options);
        set.revision.extend(design.revision);
        if !passwords.is_empty() {
            set.revision.add(RevisionPart::Passwords, &(input.salt(), &passwords));
        }
        set.secret_settings = passwords;
        let surroundings = Surroundings {
            client_ports: design.client_ports,
            node_ports: design.node_ports,
            policy: ("spec".to_owned(), policy(&owner, &intent.spec, options)),
            other_names: Vec::new(),
            node_labels,
            warnings: design.warnings,
        };
        Ok(Self::new(set, &context.inventory, surroundings))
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

    /// A voter that is being scaled away votes until it stops, so a rolling restart includes it.
    fn spared(&self) -> Nodes {
        if self.set.votes { Nodes::new() } else { self.leaving.clone() }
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
        &self.surroundings.node_labels
    }

    fn warnings(&self) -> &[Notice] {
        &self.surroundings.warnings
    }

    fn network(&self, _: &Options, _: &Inventory, _: &Existing) -> Vec<Child> {
        let Surroundings { client_ports, node_ports, policy: (_, policy), .. } = &self.surroundings;
        let (owner, ports) = (&self.set.owner, [client_ports.as_slice(), node_ports.as_slice()].concat());
        vec![
            network::service(owner, &owner.layout().nodes_service(&self.set.pool), NODE_LABEL, &ports, Reach::EachPod),
            network::service(owner, &self.set.name(), NODE_LABEL, client_ports, Reach::AnyReadyPod),
            policy.clone(),
        ]
    }

    fn checked_children(&self, _: &Options) -> Vec<CheckedChild> {
        vec![self.surroundings.policy.clone()]
    }

    fn other_names(&self) -> Vec<(Kind, String)> {
        self.surroundings.other_names.clone()
    }
}

impl<'a, S: ClusterSpec> Snapshot<'a, S, SinglePool> {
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
