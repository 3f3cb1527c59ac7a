//! The Secrets and ConfigMaps that variables come from. A pod without them would not start again.

use std::collections::BTreeSet;

use super::Shape;
use crate::children::Existing;
use crate::world::{ApiError, Kind};

/// Says what is missing.
pub(crate) async fn missing(shapes: &[Shape], existing: &mut Existing<'_>) -> Result<BTreeSet<String>, ApiError> {
    let mut needed = Vec::new();
    for variable in shapes.iter().flat_map(Shape::containers).flat_map(|container| container.env.iter().flatten()) {
        let Some(source) = &variable.value_from else { continue };
        let secret = source.secret_key_ref.iter().map(|from| (Kind::Secret, &from.name, &from.key, from.optional));
        let config =
            source.config_map_key_ref.iter().map(|from| (Kind::ConfigMap, &from.name, &from.key, from.optional));
        let required = secret.chain(config).filter(|(.., optional)| *optional != Some(true));
        needed.extend(required.map(|(kind, name, key, _)| (&variable.name, kind, name, key)));
    }
    existing.look_up(needed.iter().map(|(_, kind, name, _)| (*kind, (*name).clone())).collect()).await?;
    let absent = |(variable, kind, name, key): (&String, Kind, &String, &String)| match existing.get(kind, name) {
        None => Some(format!("the variable {variable} needs the {kind} {name}, which does not exist: create it")),
        Some(object) if object["data"][key].is_null() => {
            Some(format!("the variable {variable} needs the key {key} in the {kind} {name}: add it"))
        }
        Some(_) => None,
    };
    Ok(needed.into_iter().filter_map(absent).collect())
}
