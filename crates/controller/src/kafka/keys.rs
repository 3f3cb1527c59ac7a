//! A cluster's certificates through one pass: what should be served, what is, and what closes the gap.

use std::collections::BTreeMap;

use jiff::Timestamp;
use quorate_api::{AuthenticationKind, Certificates, Listener, Notice, Problem, StatusReason};
use quorate_clients::kafka::{AlterMode, ConfigTarget};
use quorate_node_spec::{self as node_spec, CONTROLLER_PORT, REPLICATION_PORT, file};
use quorate_planner::{NodeId, Reason};
use serde_json::json;

use super::addresses::{self, Addresses};
use super::certificates::{self, Holder};
use super::door::Door;
use super::listeners::TLS_ANNOTATION;
use super::observe::Servers;
use super::render::Rendered;
use super::services::Front;
use crate::act::Action;
use crate::children::{Child, Existing, Labels};
use crate::conditions::notice;
use crate::digest::digest;
use crate::effects::Chain;
use crate::metrics::{Tally, Way};
use crate::nodeset::live::Live;
use crate::nodeset::pods;
use crate::nodeset::roll::Fleet;
use crate::owner::Owner;
use crate::secrets::Entries;
use crate::tls::{Authorities, Certificate, Faults, OWN_PORTS, Port, Request, Served, Stores};
use crate::world::{KafkaChange, Kind, World};

/// A change of a pod's annotation makes the kubelet refresh its Secrets at once, and not within a minute or two.
const NUDGE: &str = "quorate.dev/certificate";

pub(super) struct Keys {
    pub cas: Authorities,
    pub operator: Certificate,
    node: Certificate,
}

/// The cluster, as the pass has found it.
pub(super) struct Sight<'a> {
    pub rendered: &'a Rendered,
    pub live: &'a Live,
    pub fleet: &'a Fleet<'a>,
    pub servers: &'a Servers,
    pub addresses: &'a Addresses,
}

#[derive(Default)]
pub(super) struct Upkeep {
    pub secrets: Vec<Child>,
    pub reloads: Vec<Chain>,
    pub restarts: BTreeMap<NodeId, Vec<Reason>>,
    pub blockers: Vec<Notice>,
    pub warnings: Vec<Notice>,
    /// By listener.
    pub expiries: BTreeMap<String, Timestamp>,
}

/// The user's Secrets that the listeners name.
pub(super) fn secret_names(rendered: &Rendered) -> Vec<(Kind, String)> {
    let names = rendered.intent.spec.listeners.iter().flat_map(|listener| {
        [listener.tls.as_ref().and_then(|tls| tls.secret_name.clone()), client_ca_secret(listener).cloned()]
    });
    names.flatten().map(|name| (Kind::Secret, name)).collect()
}

fn client_ca_secret(listener: &Listener) -> Option<&String> {
    listener.authentication.as_ref()?.client_ca_secret.as_ref()
}

impl Keys {
    pub fn open(
        world: &World,
        owner: &Owner,
        existing: &Existing<'_>,
        annotations: Option<&Labels>,
        settings: Option<&Certificates>,
    ) -> Result<Self, Problem> {
        let cas = Authorities::open(world, owner, existing, annotations, settings)?;
        let mut node = Holder::Node.certificate(world, owner, &cas, existing)?;
        node.entries.set(file::PRINCIPALS, json!(certificates::principals(&cas.internal.salt())).to_string());
        Ok(Self { operator: Holder::Operator.certificate(world, owner, &cas, existing)?, node, cas })
    }

    pub async fn keep_up(
        &mut self,
        world: &World,
        sight: &Sight<'_>,
        existing: &Existing<'_>,
    ) -> Result<Upkeep, Problem> {
        let Sight { rendered, live, fleet, servers, .. } = *sight;
        let (owner, mut upkeep, mut faults) = (&rendered.owner, Upkeep::default(), Faults::default());
        let stored = Entries::read(existing, &Holder::Node.secret_name(owner)).unwrap_or_default();

        // A broker keeps a listener until it restarts, and needs its files if its container starts again.
        let in_use = rendered.pools.iter().flat_map(|pool| live.in_use(&pool.set, TLS_ANNOTATION));
        for listener in
            in_use.flat_map(|list| serde_json::from_str::<Vec<node_spec::Listener>>(&list).unwrap_or_default())
        {
            let names = [file::keystore(&listener.name), file::truststore(&listener.name)];
            names
                .iter()
                .filter(|name| !stored.text(name).is_empty())
                .for_each(|name| self.node.entries.set(name, stored.text(name)));
        }
        let mut are_current = true;
        for listener in &rendered.intent.spec.listeners {
            let Some(stores) = self.stores(world, sight, listener, &stored, existing, &mut faults)? else { continue };
            self.node.entries.set(&file::keystore(&listener.name), stores.keystore.clone());
            if !stores.truststore.is_empty() {
                self.node.entries.set(&file::truststore(&listener.name), stores.truststore.clone());
            }
            are_current &= upkeep.reload(world, sight, &listener.name, &stores).await;
        }

        // Also those that do not answer the operator, as an expired certificate may be why.
        let listening = fleet.nodes.values().filter(|node| node.serves() || servers.reports.contains_key(&node.id));
        let own_port = |id| if servers.kafka.brokers.contains(&id) { REPLICATION_PORT } else { CONTROLLER_PORT };
        let answering = listening.filter_map(|node| Some((node.id, Port::of(node, own_port(node.id))?)));
        let startup = Served::since_start(world, answering.collect()).await;
        upkeep.restarts = startup.restarts(&self.cas.internal, world.clock.now());
        let own = startup.first_expiry().map(|end| (OWN_PORTS.to_owned(), end));
        world.metrics.note_expiries(owner, upkeep.expiries.clone().into_iter().chain(own).collect());

        let settled = self.cas.settle(world, owner, &startup, fleet.nodes.len(), are_current);
        upkeep.secrets =
            settled.children.into_iter().chain([self.node.child(owner), self.operator.child(owner)]).collect();
        upkeep.blockers.extend(faults.refusals.into_iter().chain(settled.blockers));
        upkeep.warnings = faults.warnings.into_iter().chain(settled.warning).collect();
        Ok(upkeep)
    }

    /// `None` for a listener without TLS.
    fn stores(
        &self,
        world: &World,
        sight: &Sight<'_>,
        listener: &Listener,
        stored: &Entries,
        existing: &Existing<'_>,
        faults: &mut Faults,
    ) -> Result<Option<Stores>, Problem> {
        let Some(tls) = &listener.tls else { return Ok(None) };
        let earlier = Stores {
            keystore: stored.text(&file::keystore(&listener.name)),
            truststore: stored.text(&file::truststore(&listener.name)),
        };
        let (advertised, hosts) = names(sight, listener);
        let request = Request { field: format!("{}.tls", listener.field()), tls, hosts, advertised, earlier };
        let field = format!("{}.authentication.clientCaSecret", listener.field());
        let truststore = match listener.authentication_kind() {
            Some(AuthenticationKind::MutualTls) => self.cas.truststore(
                world,
                existing,
                (&field, client_ca_secret(listener)),
                &request.earlier.truststore,
                faults,
            )?,
            _ => String::new(),
        };
        Ok(Some(Stores { keystore: self.cas.keystore(world, existing, &request, faults)?, truststore }))
    }
}

/// The hosts that clients are sent to, and all by which a broker can be reached.
fn names(sight: &Sight<'_>, listener: &Listener) -> (Vec<String>, Vec<String>) {
    let (owner, brokers) = (&sight.rendered.owner, &sight.servers.kafka.brokers);
    let mut advertised: Vec<String> = match sight.addresses.brokers.get(&listener.name) {
        Some(outside) => outside.values().map(|address| address.host.clone()).collect(),
        None => brokers.iter().filter_map(|id| Some(sight.fleet.nodes.get(id)?.set.host(*id))).collect(),
    };
    let bootstrap = Front::Bootstrap.name(owner);
    let mut all = vec![
        format!("*.{}", Front::Nodes.host(owner)),
        owner.host(&bootstrap),
        format!("{bootstrap}.{}", owner.namespace),
        bootstrap,
    ];
    // Until it restarts, a broker goes on advertising the address that it had.
    let running = brokers.iter().filter_map(|id| addresses::advertised(*id, sight.servers)?.remove(&listener.name));
    advertised
        .extend(running.filter_map(|address| Some(address.rsplit_once(':')?.0.trim_matches(['[', ']']).to_owned())));
    advertised.extend(
        sight.addresses.bootstrap.get(&listener.name).into_iter().flatten().map(|address| address.host.clone()),
    );
    let under_wildcard = format!(".{}", Front::Nodes.host(owner));
    all.extend(advertised.iter().filter(|host| !host.ends_with(&under_wildcard)).cloned());
    all.extend(Door::new(owner, listener, None).map(|door| owner.host(&door.service)));
    all.sort();
    all.dedup();
    (advertised, all)
}

impl Upkeep {
    /// Has each broker that runs the listener load `stores`. Returns whether they all present them.
    async fn reload(&mut self, world: &World, sight: &Sight<'_>, listener: &str, stores: &Stores) -> bool {
        let port = |id: &NodeId| {
            let node = sight.fleet.nodes.get(id)?;
            let running: Vec<node_spec::Listener> = pods::json_annotation(node.pod?, TLS_ANNOTATION)?;
            Some((*id, Port::of(node, running.iter().find(|running| running.name == listener)?.port)?))
        };
        let ports: Vec<_> = sight.servers.reports.keys().filter_map(port).collect();
        let asked: Vec<NodeId> = ports.iter().map(|(id, _)| *id).collect();
        let served = Served::now(world, ports, stores).await;
        self.expiries.extend(served.first_expiry().map(|end| (listener.to_owned(), end)));

        let behind = served.behind(stores);
        let nudge = digest(&json!([stores.fingerprint(), stores.truststore]));
        for (node, report) in
            behind.iter().filter_map(|id| sight.fleet.nodes.get(id).zip(sight.servers.reports.get(id)))
        {
            if let Some(write) = node.annotate(&format!("{NUDGE}-{listener}"), Some(nudge.clone())) {
                let tally = Tally::Live { way: Way::Certificate, nodes: 1, keys: vec![listener.to_owned()] };
                self.reloads.push(Action::Write(write).counted(tally));
            }
            // Any change of a broker's own settings makes it read its stores again. This one leaves nothing behind.
            let changes = [(format!("listener.name.{listener}.ssl.keystore.location"), None)].into();
            let change = KafkaChange::Config { target: ConfigTarget::Node(node.id), changes, mode: AlterMode::Apply };
            self.reloads.push(vec![Action::Kafka(report.endpoint.clone(), change)]);
        }
        let unconfirmed: Vec<_> = asked.into_iter().filter(|id| !served.has_seen(*id) || behind.contains(id)).collect();
        if !unconfirmed.is_empty() {
            let message = format!(
                "no handshake has yet shown the current certificates on the listener {listener} of the brokers {unconfirmed:?}"
            );
            self.blockers.push(notice(StatusReason::CertificatePending, message));
        }
        unconfirmed.is_empty()
    }
}
