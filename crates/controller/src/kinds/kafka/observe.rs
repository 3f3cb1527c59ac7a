//! Every read that Kafka's plan depends on. The snapshot still has the nodes that the plan will scale away.

use quorate_api::{KafkaClusterStatus, Problem};

use crate::effects::safety_check;
use crate::engine::snapshot::Snapshot;
use crate::kinds::kafka::companions::canary::{self, CanaryVerdict};
use crate::kinds::kafka::companions::upkeep::CompanionSecrets;
use crate::kinds::kafka::desired::KafkaSnapshot;
use crate::kinds::kafka::listeners::addresses::Addresses;
use crate::kinds::kafka::listeners::certificates;
use crate::kinds::kafka::quorum::metadata_version::{self, ValidatedLevel};
use crate::kinds::kafka::reassignment::batches::{Measurements, Reassigner};
use crate::kinds::kafka::reassignment::growth::Growth;
use crate::kinds::kafka::restarts::leadership::ReturningBrokers;
use crate::kinds::kafka::security::keys::Keys;
use crate::kinds::kafka::security::scram::{self, ObservedUsers};
use crate::kinds::kafka::servers::{self, Servers};
use crate::kinds::kafka::storage::launchers::{Launchers, ask_launchers};
use crate::kinds::kafka::storage::listings::{self, Listings};
use crate::kinds::kafka::takeover::review::needs_dynamic_settings;
use crate::kinds::kafka::takeover::settings::{self, Found};
use crate::kinds::kafka::validate::{LiveConfig, Validated};
use crate::pki::renewal::ObservedCertificates;
use crate::reader::Reader;

pub struct Observed {
    pub servers: Servers,
    pub live_config: LiveConfig,
    pub growth: Growth,
    pub canary: CanaryVerdict,
    pub addresses: Addresses,
    pub certificates: ObservedCertificates,
    pub companion_secrets: CompanionSecrets,
    pub launchers: Launchers,
    pub listings: Listings,
    pub users: Option<ObservedUsers>,
    pub returning: ReturningBrokers,
    pub measurements: Option<Measurements>,
    pub metadata_level: Option<ValidatedLevel>,
    /// Only in some phases of a takeover.
    pub dynamic_settings: Option<Found>,
}

pub async fn observe(
    io: &Reader,
    snapshot: &KafkaSnapshot<'_>,
    keys: &Keys,
    validated: Validated,
    status: &KafkaClusterStatus,
) -> Result<Observed, Problem> {
    let Snapshot { desired: rendered, sets, existing, .. } = snapshot;
    let Validated { live_config, growth, mut servers, asked_keys } = validated;

    let canary = canary::ask(io, rendered).await;
    let addresses = Addresses::observe(io, snapshot, &servers).await;
    let certificates = certificates::observe(io, snapshot, keys, &servers, &addresses).await?;
    let companion_secrets =
        CompanionSecrets::issue(io, rendered, &keys.cas, existing, &snapshot.context.options.cluster_domain);
    let launchers = ask_launchers(io, sets, &status.facts).await;
    let users = scram::observe(io, rendered, &servers).await;
    let returning = ReturningBrokers::observe(io, sets, &servers, &status.roll).await;
    let mut rebalance = status.facts.rebalance.clone();
    let measurements = Reassigner::new(snapshot, &servers, &status.nodes, &mut rebalance).measure(io, &rebalance).await;
    let listings = listings::read(io, sets, &servers, &rebalance).await;
    let metadata_level = metadata_version::validate(io, snapshot, &servers, &status.facts).await;
    let dynamic_settings = match &status.facts.takeover {
        Some(takeover) if needs_dynamic_settings(takeover, snapshot.context.is_preview()) => {
            Some(settings::read(io, &servers).await)
        }
        _ => None,
    };

    // The ISRs and the quorum were read while validating. If the reads above were slow, they are read again.
    if safety_check::is_stale(io, servers.observed_at) {
        servers =
            servers::observe(io, &keys.operator.entries.credentials(), rendered, snapshot.inventory(), &asked_keys)
                .await;
    }
    launchers.note_losses(&mut servers.kafka);
    listings::note_failures(&listings, &mut servers.kafka);
    servers.kafka.losing_disks = sets.losing_disks();
    Ok(Observed {
        servers,
        live_config,
        growth,
        canary,
        addresses,
        certificates,
        companion_secrets,
        launchers,
        listings,
        users,
        returning,
        measurements,
        metadata_level,
        dynamic_settings,
    })
}
