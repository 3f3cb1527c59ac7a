//! Which resource may have which connector.

use std::collections::BTreeMap;

use quorate_api::{ConnectorStatus, StatusReason};

use crate::conditions::{Phase, notice};
use crate::connectors::connect::Connect;
use crate::connectors::member::Member;
use crate::connectors::settings::check_whole;
use crate::connectors::wanted::Wanted;
use crate::dependents::resource::refused;
use crate::objects::owner::Owner;

/// A resource from a namespace that the `KafkaConnect` allows.
pub struct Admitted<'a> {
    pub member: &'a Member,
    /// The names that no other resource has a better claim to.
    pub names: Vec<String>,
    /// What its status has for those.
    pub records: Vec<ConnectorStatus>,
    /// Why it may not ask for anything.
    pub objection: Option<Phase>,
}

/// What an admitted resource asks for.
pub struct Request<'a> {
    pub member: &'a Member,
    pub names: Vec<String>,
    pub records: Vec<ConnectorStatus>,
    pub wanted: Wanted,
}

struct Claim {
    /// The connectors that it has created or adopted.
    held: Vec<String>,
    asked: Vec<String>,
}

impl Claim {
    fn of(member: &Member) -> Self {
        let held = member.facts().connectors.iter().filter(|record| record.state.is_some());
        // Its finalizer may have been put on for a connector that the status does not have yet.
        let asked = if member.is_deleted() && !member.has_finalizer() { Vec::new() } else { member.names() };
        Self { held: held.map(|record| record.name.clone()).collect(), asked }
    }
}

/// The place of the claim that gets each name: whoever holds it, and else the oldest.
fn holders(claims: &[Claim]) -> BTreeMap<&str, usize> {
    let mut holders = BTreeMap::new();
    for is_held in [true, false] {
        for (place, claim) in claims.iter().enumerate() {
            for name in if is_held { &claim.held } else { &claim.asked } {
                holders.entry(name.as_str()).or_insert(place);
            }
        }
    }
    holders
}

/// `members` is oldest first. Those of other namespaces are left out, and so have no claim to anything.
pub fn admit<'a>(connect: &Connect, members: &'a [Member]) -> Vec<Admitted<'a>> {
    let allowed = Vec::from_iter(members.iter().filter(|member| connect.admits(&member.owner().namespace)));
    let claims = Vec::from_iter(allowed.iter().copied().map(Claim::of));
    let holders = holders(&claims);
    let mut admitted = Vec::new();
    for (place, (&member, claim)) in allowed.iter().zip(&claims).enumerate() {
        let rival = |name: &str| holders.get(name).filter(|holder| **holder != place).map(|holder| allowed[*holder]);
        let mut names = Vec::from_iter(claim.held.iter().chain(&claim.asked).filter(|it| rival(it).is_none()).cloned());
        names.sort();
        names.dedup();
        let records = member.facts().connectors.iter().filter(|record| names.contains(&record.name)).cloned().collect();
        let objection = match member.is_deleted() {
            true => Some(Phase::Reconciling(notice(StatusReason::Deleting, "it is being deleted"))),
            false => claim.asked.iter().find_map(|name| Some(conflict(name, rival(name)?.owner()))),
        };
        admitted.push(Admitted { member, names, records, objection });
    }
    admitted
}

fn conflict(connector: &str, holder: &Owner) -> Phase {
    let Owner { kind, namespace, name, .. } = holder;
    let why = format!(
        "spec.connectorName: the {kind} {namespace}/{name} holds the connector {connector}: create this resource again with another spec.connectorName"
    );
    Phase::Stalled(notice(StatusReason::Conflict, why))
}

impl<'a> Admitted<'a> {
    pub fn asking_for(self, mut wanted: Wanted) -> Request<'a> {
        let flaw = wanted.connectors.iter().flatten().find_map(|connector| check_whole(connector).err());
        if let Some(problem) = flaw {
            wanted.connectors = Err(refused(problem));
        }
        Request { member: self.member, names: self.names, records: self.records, wanted }
    }

    /// Its connectors stay as they are.
    pub fn held_back(self, why: Phase) -> Request<'a> {
        self.asking_for(Wanted::new(Default::default(), Err(why)))
    }
}

impl Request<'_> {
    pub fn record(&self, connector: &str) -> ConnectorStatus {
        let stored = self.records.iter().find(|record| record.name == connector);
        stored.cloned().unwrap_or_else(|| ConnectorStatus { name: connector.to_owned(), ..Default::default() })
    }

    /// Why it may not take a connector that exists. `unseen` is an allowed namespace whose resources cannot be listed.
    pub fn adoption_objection(
        &self,
        connect: &Connect,
        connector: &str,
        would_change: bool,
        unseen: Option<&str>,
    ) -> Option<Phase> {
        if self.member.has_finalizer() || self.record(connector).state.is_some() {
            return None;
        }
        if let Some(unseen) = unseen {
            let why = format!("the connector {connector} may belong to a resource in {unseen}, which cannot be listed");
            return Some(Phase::Reconciling(notice(StatusReason::NamespaceUnreadable, why)));
        }
        let is_visitor = self.member.owner().namespace != connect.owner.namespace;
        (is_visitor && would_change && !self.member.adopts()).then(|| {
            let why = format!(
                "spec.connectorName: the workers already have a connector {connector}, with another config: use another name, or replace it with the annotation quorate.dev/adopt=true"
            );
            Phase::Stalled(notice(StatusReason::AdoptionUnconfirmed, why))
        })
    }
}

#[test]
fn a_name_goes_to_whoever_holds_it_and_else_to_the_oldest() {
    let claim = |(held, asked): (&str, &str)| {
        let names = |text: &str| text.split_whitespace().map(str::to_owned).collect();
        Claim { held: names(held), asked: names(asked) }
    };
    for (claims, expected) in [
        ([("", "a"), ("", "a")], 0),
        ([("", "a"), ("a", "a")], 1),
        ([("a", "a"), ("a", "a")], 0),
        ([("", "a"), ("a b", "b")], 1),
        ([("b", "b"), ("", "a")], 1),
    ] {
        assert_eq!(holders(&claims.map(claim))["a"], expected, "{claims:?}");
    }
}
