//! Adds a mirror's lag and groups to the report on its connectors, and keeps its metrics.

use jiff::SignedDuration;
use quorate_api::{ConnectorFacts, ConnectorState, MirrorFacts};
use quorate_clients::connect::Worker;

use crate::conditions::Phase;
use crate::connectors::connect::Connect;
use crate::connectors::mirror::measure::Measurer;
use crate::connectors::mirror::resource::{Resource, on_workers};
use crate::connectors::mirror::status;
use crate::dependents::resource::Report;
use crate::metrics::mirror_figures::MirrorFigures;
use crate::options::Options;
use crate::world::World;

/// Reconciles follow each other closely while any connector is unsettled. The workers store offsets about this often,
/// so two measurements that agree show a quiet mirror.
const BETWEEN_MEASUREMENTS: SignedDuration = SignedDuration::from_secs(10);

pub async fn conclude(
    world: &World,
    options: &Options,
    connect: &Connect,
    worker: Option<&Worker>,
    mirror: &Resource,
    report: Report<ConnectorFacts>,
) -> Report<MirrorFacts> {
    let Report { phase, mut warnings, facts: run } = report;
    let (io, owner, is_ready) = (&world.reader, &mirror.owner, matches!(phase, Phase::Ready(_)));
    let mut facts = MirrorFacts { run, ..mirror.status.facts.clone() };
    if is_ready {
        facts.loop_free_generation = Some(mirror.generation);
    }
    let spec = mirror.spec.as_ref().ok();
    let is_stopped = spec.is_some_and(|spec| spec.state == Some(ConnectorState::Stopped));
    let measurable = spec.filter(|_| !is_stopped).and_then(|it| Some((it, on_workers(connect, &owner.name, it).ok()?)));

    let (now, mut figures) = (io.clock.now(), world.metrics.mirror(owner));
    let is_due = figures.asked.is_none_or(|asked| now.duration_since(asked).abs() >= BETWEEN_MEASUREMENTS);
    match measurable {
        Some((spec, (names, topics))) if is_due => {
            let worker = worker.filter(|_| facts.run.connectors.iter().any(|connector| connector.state.is_some()));
            let measurer = Measurer { io, options, connect, worker, mirror: owner, spec, names: &names, topics };
            let measured = measurer.measure().await;
            warnings.extend(status::update(&mut facts, spec, figures.progress.as_ref(), &measured));
            figures = MirrorFigures { asked: Some(now), progress: measured.progress.and_then(Result::ok), ..figures };
        }
        Some(_) => warnings.extend(mirror.status.warnings.iter().filter(|it| status::is_measured(it)).cloned()),
        None => (facts.lag, figures) = (None, MirrorFigures::default()),
    }
    let is_unseen = figures.progress.is_none() && spec.is_some_and(|spec| spec.source.cluster.is_some());
    figures.is_healthy = is_stopped || is_ready && !is_unseen;
    world.metrics.note_mirror(owner, figures);
    Report { phase, warnings, facts }
}
