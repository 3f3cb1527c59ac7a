//! Step 3: every read that a plan depends on. The kind's reads come last, so that the ISRs and the quorum are fresh.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::engine::context::Context;
use crate::engine::desired::Desired;
use crate::engine::kind::{ClusterKind, StatusOf};
use crate::engine::snapshot::Snapshot;
use crate::engine::stop::Stop;
use crate::engine::validate::InForce;
use crate::memory::draining::Drains;
use crate::nodes::node_labels::{self, CopiedLabels};
use crate::nodes::resize::Resizes;
use crate::objects::existing::Existing;
use crate::overrides::references;
use crate::reader::Reader;

pub struct Observation<K: ClusterKind> {
    /// When the last read ended.
    pub now: Timestamp,
    /// The Secrets and ConfigMaps that pods refer to, and that do not exist.
    pub missing: BTreeSet<String>,
    pub labels: CopiedLabels,
    pub resizes: Resizes,
    pub drains: Drains,
    pub servers: K::Observed,
}

pub async fn observe<K: ClusterKind>(
    kind: &K,
    io: &Reader,
    context: &Context<'_, K::Spec>,
    (in_force, validated): (&InForce<K>, K::Validated),
    status: &StatusOf<K>,
    existing: &mut Existing,
) -> Result<Observation<K>, Stop> {
    let InForce { input, desired, .. } = in_force;
    let pods = Vec::from_iter(desired.sets().iter().map(|set| set.rendered_pod()));
    let missing = references::missing(io, &pods, existing).await?;
    existing.look_up(io, K::secrets_to_observe(context, &input.intent.spec, desired, existing)).await?;

    let snapshot = Snapshot::new(io.clock.now(), context, existing, input, desired, &status.roll);
    let labels = node_labels::copy(io, desired.node_labels(), snapshot.sets.pods().collect()).await;
    let resizes = snapshot.sets.resizes(io, existing, context.paused).await;
    let servers = kind.observe(io, &snapshot, validated, status).await?;
    Ok(Observation { now: io.clock.now(), missing, labels, resizes, drains: io.draining.snapshot(), servers })
}
