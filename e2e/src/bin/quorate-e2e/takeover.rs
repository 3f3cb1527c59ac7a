//! A running Strimzi cluster becomes Quorate's, on its own disks.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use quorate_e2e::block_on;
use quorate_e2e::login::is_refused;
use quorate_e2e::strimzi::manifests::Manifests;

use crate::takeover_story::Story;
use crate::users::NO_ACL;

/// With `QUORATE_HOLD` it stays up, for trying a takeover by hand.
pub fn the_fixture_serves_its_clients() -> Result<()> {
    let mut story = Story::declare("takeover", Manifests::dedicated())?;
    story.begin()?;
    story.watch_in_sync()?;
    story.stage("it has a static quorum, racks, Strimzi's directories and ACLs", 60, || {
        let mut broker = story.objects().broker()?;
        let voters = block_on(broker.describe_quorum())?.voters;
        ensure!(voters.len() == 3 && voters.iter().all(|voter| voter.directory.is_nil()), "{voters:?}");
        let racks = BTreeSet::from_iter(block_on(broker.describe_placement())?.brokers.into_iter().map(|it| it.rack));
        ensure!(racks.len() == 3, "{racks:?}");
        let meta = story.cluster.files_on("data-1", "shop-brk-3")?.read("kafka-log3/meta.properties")?;
        ensure!(meta.contains("node.id=3"), "{meta}");
        is_refused(&story.clients()?.endpoints[0].config(story.objects())?, "Audit_v1", NO_ACL)
    })?;
    story.stand()?;
    story.end()
}
