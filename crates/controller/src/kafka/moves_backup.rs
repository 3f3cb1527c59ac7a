//! Kafka would keep the throttles of a batch of moves for ever if the status were lost, so one claim has a copy of it.

use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use kube::ResourceExt;
use quorate_api::{PartitionMove, RebalanceStatus};
use serde_json::json;

use crate::metadata::{self, Changes};
use crate::nodeset::live::Live;
use crate::nodeset::roll::Fleet;
use crate::world::{Kind, Write};

const BATCH: &str = "quorate.dev/moves";

pub(super) fn back_up(fleet: &Fleet<'_>, record: &RebalanceStatus) -> Vec<Write> {
    let mut batch = (!record.moves.is_empty()).then(|| json!(record.moves).to_string());
    let copy = |claim: &PersistentVolumeClaim| {
        let wanted = batch.take();
        let differs = claim.annotations().get(BATCH) != wanted.as_ref();
        metadata::patch(
            Kind::PersistentVolumeClaim,
            &claim.metadata,
            Changes::new(),
            [(BATCH.to_owned(), wanted)].into(),
        )
        .filter(|_| differs)
    };
    fleet.nodes.values().filter_map(|node| node.claim).filter_map(copy).collect()
}

pub(super) fn restore(live: &Live) -> Vec<PartitionMove> {
    live.claims
        .values()
        .find_map(|claim| serde_json::from_str(claim.annotations().get(BATCH)?).ok())
        .unwrap_or_default()
}
