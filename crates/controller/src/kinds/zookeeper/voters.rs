//! Adds and removes voters, one at a time. `quorate_planner` says which change is safe.

use quorate_api::{Notice, StatusReason};
use quorate_clients::zookeeper::{Change, Login};
use quorate_node_spec::zookeeper::{PeerType, TLS_CLIENT_PORT, server_line};
use quorate_planner::zookeeper::Step;

use crate::conditions::notice;
use crate::kinds::zookeeper::members::{self, Members};
use crate::kinds::zookeeper::secrets::Secrets;
use crate::kinds::zookeeper::snapshot::EnsembleSnapshot;
use crate::nodes::node::Node;
use crate::nodes::revision::RevisionPart;
use crate::ports::zookeeper::ZooKeeperChange;
use crate::text::counted;

/// The next `reconfig` to send, if one is safe now, and a blocker for as long as the voters differ from the spec.
pub fn reconfigure(
    snapshot: &EnsembleSnapshot<'_>,
    members: &Members,
    secrets: &Secrets,
) -> (Option<ZooKeeperChange>, Option<Notice>) {
    let waits = |why: String| {
        Some(notice(
            StatusReason::Scaling,
            format!("scaling the ensemble to {}: {why}", counted(snapshot.desired.wanted.len(), "member")),
        ))
    };
    let (Ok(quorum), Some(version)) = (&members.ensemble.quorum, members.version) else {
        let is_shrinking = snapshot.sets.nodes.len() > snapshot.desired.wanted.len();
        return (None, waits("the change waits for a quorum".into()).filter(|_| is_shrinking));
    };
    let change = match members.ensemble.step(&(&snapshot.down | &snapshot.sets.beyond_statefulsets())) {
        Ok(Some(Step::Add(id))) => {
            Change::Add { id, line: server_line(id, &snapshot.set().host(id), PeerType::Participant), version }
        }
        Ok(Some(Step::Remove(id))) => Change::Remove { id, version },
        Ok(None) => {
            let joining = snapshot.desired.wanted.difference(&quorum.voters).next();
            let why = joining.map(|id| {
                format!("pod {} becomes a voter once it has caught up with the leader", snapshot.set().pod_name(*id))
            });
            return (None, why.and_then(waits));
        }
        Err(blocker) => return (None, waits(snapshot.sets.message_of(&blocker))),
    };
    let has_tls = |node: &&Node<'_>| !node.is_outdated_in(RevisionPart::ClientTls);
    let with_tls = snapshot.sets.nodes.values().filter(|node| node.pod.is_some()).filter(has_tls).count();
    let (address, tls) = if snapshot.spec().client_tls.is_some() && with_tls > 0 {
        // The request carries the super user's password, so it goes to a member that presents the expected certificate.
        // A follower or an observer forwards it to the leader.
        let in_sync = members.roles().into_keys().filter(|id| secrets.serves_current_certificate(*id));
        let Some(id) = in_sync.max_by_key(|id| (*id == quorum.leader, quorum.voters.contains(id))) else {
            return (
                None,
                waits(format!("waiting for a member to present the current certificate on port {TLS_CLIENT_PORT}")),
            );
        };
        (format!("{}:{TLS_CLIENT_PORT}", snapshot.set().host(id)), Some(secrets.tls.clone()))
    } else {
        (members::address(snapshot.set(), quorum.leader), None)
    };
    let login = Login { secret: secrets.login.clone(), sasl: members::sasl(snapshot), tls };
    let change = ZooKeeperChange { address, login: Some(login), change };
    let why = waits(format!("the next step is to {change}"));
    (Some(change), why)
}
