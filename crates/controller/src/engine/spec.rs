//! What the engine needs to know of any kind's spec.

use quorate_api::{Problem, Restarts, SecretKeyRef};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// What a status or a ConfigMap can hold.
pub trait Stored: Serialize + DeserializeOwned + Clone + PartialEq + Send + Sync {}

impl<T: Serialize + DeserializeOwned + Clone + PartialEq + Send + Sync> Stored for T {}

pub trait ClusterSpec: Stored {
    /// A pool that has left the spec is remembered as this. `()` for a kind with one pool.
    type Pool: Stored;
    /// Whether a salt for hashing its secret settings is stored with them. A Kafka cluster uses its CA's.
    const KEEPS_SALT: bool = false;
    /// Whether its kind adds credentials to the secret settings, as it completes the spec.
    const HAS_CREDENTIALS: bool = false;

    fn restarts(&self) -> Option<&Restarts>;

    /// Returns `paused`, and clears it: pausing is no change of the spec.
    fn take_paused(&mut self) -> bool;

    /// Makes each volume `Retain` that `newer` retains.
    fn retain_volumes_like(&mut self, newer: &Self);

    /// The settings whose values are in Secrets.
    fn secret_settings(&self) -> Vec<SecretReference> {
        Vec::new()
    }
}

/// A value that the spec takes from a user's Secret.
pub struct SecretReference {
    /// What the value is stored under.
    pub key: String,
    /// Where the spec names it, for messages.
    pub field: String,
    pub source: SecretKeyRef,
}

#[derive(Clone, Copy, PartialEq)]
pub enum SpecOrigin {
    /// The resource's own spec.
    Requested,
    /// The last accepted spec. It runs already, so a rule that has become stricter since does not stop it.
    Accepted,
}

impl SpecOrigin {
    /// Fails if rendering found problems, unless the spec was accepted earlier.
    pub fn admit<T>(self, rendered: T, problems: Vec<Problem>) -> Result<T, Vec<Problem>> {
        if problems.is_empty() || self == Self::Accepted { Ok(rendered) } else { Err(problems) }
    }
}
