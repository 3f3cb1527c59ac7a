//! A destructive step rests on an ISR and a quorum that were read moments ago, and on no pod having gone since.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use crate::objects::existing::Existing;
use crate::objects::owner::Owner;
use crate::ports::kubernetes::Kind;
use crate::reader::Reader;

/// This plus a write's timeout must stay within the planner's `SETTLING_TIME`.
const HOLDS_FOR: SignedDuration = SignedDuration::from_secs(10);

/// A reading that is older than this when planning starts leaves too little time to act.
const READ_AGAIN_AFTER: SignedDuration = SignedDuration::from_secs(2);

/// Whether the ISRs and the quorum must be read again before planning, as other reads have taken too long since.
pub fn is_stale(io: &Reader, read_at: Timestamp) -> bool {
    io.clock.now().duration_since(read_at) > READ_AGAIN_AFTER
}

/// What a plan's safety rests on.
pub struct SafetyCheck {
    /// When the ISRs and the quorum were read.
    pub read_at: Timestamp,
    /// The uids of the nodes' pods, by name. They were listed earlier still.
    pub pods: BTreeMap<String, Option<String>>,
}

impl SafetyCheck {
    pub fn check_age(&self, now: Timestamp) -> Result<(), String> {
        let is_fresh = now.duration_since(self.read_at) <= HOLDS_FOR;
        is_fresh.then_some(()).ok_or_else(|| format!("the safety check is over {} s old", HOLDS_FOR.as_secs()))
    }

    /// A server answers, and stays in the ISR, for a while after its pod was deleted. Only Kubernetes knows that it is going.
    pub async fn check_pods(&self, io: &Reader, owner: &Owner) -> Result<(), String> {
        let mut existing = Existing::new(io, owner);
        existing.list(io, &[Kind::Pod]).await.map_err(|error| format!("the pods cannot be listed again ({error})"))?;
        let stays = |name: &str, uid: &Option<String>| {
            existing.metadata(Kind::Pod, name).is_some_and(|pod| pod.uid == *uid && pod.deletion_timestamp.is_none())
        };
        let deleted = self.pods.iter().find(|(name, uid)| !stays(name, uid));
        deleted.map_or(Ok(()), |(name, _)| Err(format!("pod {name} was deleted during the safety check")))
    }
}

#[test]
fn a_safety_check_holds_for_ten_seconds() {
    let check = SafetyCheck { read_at: Timestamp::UNIX_EPOCH, pods: BTreeMap::new() };
    for (millis, holds) in [(0, true), (10_000, true), (10_001, false)] {
        let now = Timestamp::UNIX_EPOCH + SignedDuration::from_millis(millis);
        assert_eq!(check.check_age(now).is_ok(), holds, "after {millis} ms");
    }
}
