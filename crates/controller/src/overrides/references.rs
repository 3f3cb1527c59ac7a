//! The Secrets and ConfigMaps that variables come from. A pod without them would not start again.

use std::collections::BTreeSet;

use crate::objects::existing::Existing;
use crate::overrides::rules::RenderedPod;
use crate::ports::kubernetes::{ApiError, Kind};
use crate::reader::Reader;

/// Returns a message for each Secret, ConfigMap or key that is missing.
pub async fn missing(
    io: &Reader,
    rendered_pods: &[RenderedPod],
    existing: &mut Existing,
) -> Result<BTreeSet<String>, ApiError> {
    let mut needed = Vec::new();
    for variable in
        rendered_pods.iter().flat_map(RenderedPod::containers).flat_map(|container| container.env.iter().flatten())
    {
        let Some(source) = &variable.value_from else { continue };
        let secret = source.secret_key_ref.iter().map(|from| (Kind::Secret, &from.name, &from.key, from.optional));
        let config =
            source.config_map_key_ref.iter().map(|from| (Kind::ConfigMap, &from.name, &from.key, from.optional));
        let required = secret.chain(config).filter(|(.., optional)| *optional != Some(true));
        needed.extend(required.map(|(kind, name, key, _)| (&variable.name, kind, name, key)));
    }
    existing.look_up(io, needed.iter().map(|(_, kind, name, _)| (*kind, (*name).clone())).collect()).await?;
    let absent = |(variable, kind, name, key): (&String, Kind, &String, &String)| match existing.data(kind, name, key) {
        None if !existing.has(kind, name) => {
            Some(format!("the variable {variable} needs the {kind} {name}, which does not exist: create it"))
        }
        None => Some(format!("the variable {variable} needs the key {key} in the {kind} {name}: add it")),
        Some(_) => None,
    };
    Ok(needed.into_iter().filter_map(absent).collect())
}
