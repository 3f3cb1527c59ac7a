//! A `KafkaMirror`, as its reconcile keeps it.

use quorate_api::{KafkaMirrorSpec, MirrorFacts, Problem};

use crate::connectors::connect::Connect;
use crate::connectors::mirror::names::{CHECKPOINT_CONNECTOR, Names, SOURCE_CONNECTOR, connector};
use crate::connectors::mirror::selection::Filter;
use crate::dependents::resource::Dependent;

pub type Resource = Dependent<KafkaMirrorSpec, MirrorFacts>;

/// The connectors that its spec asks for.
pub fn names(mirror: &Resource) -> Vec<String> {
    let Ok(spec) = &mirror.spec else { return Vec::new() };
    let classes = [SOURCE_CONNECTOR].into_iter().chain(spec.has_groups().then_some(CHECKPOINT_CONNECTOR));
    classes.map(|class| connector(&mirror.owner, spec, class)).collect()
}

/// Its names and its topics, on these workers.
pub fn on_workers(connect: &Connect, name: &str, spec: &KafkaMirrorSpec) -> Result<(Names, Filter), Problem> {
    let target = connect.spec.access.cluster.as_ref().map(|cluster| cluster.name.as_str());
    let identity = connect.spec.identity();
    let of_workers = Vec::from_iter(identity.iter().flat_map(|identity| identity.topics()));
    Ok((Names::new(name, spec, target)?, Filter::of_topics(spec, &of_workers)))
}
