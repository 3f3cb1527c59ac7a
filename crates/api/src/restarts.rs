use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Window;

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
#[serde(rename_all = "camelCase")]
pub struct Restarts {
    /// For Kafka: the most brokers in one wave. Default: a whole zone, or 1 without `zoneAwareness`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub max_parallel: Option<i32>,

    /// What to do about a partition with no more replicas than its minimum, or an app's shard with one copy. `Block`: wait. `Allow`: restart one copy at a
    /// time, with a warning. Default: `Block` from three brokers or nodes up.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unprotected: Option<Unprotected>,

    /// A pause after each wave, such as `2m`. Default: none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 32))]
    pub soak: Option<String>,

    /// `true`: restarts wait, and are listed in status. Live changes and repairs go on.
    #[serde(default)]
    pub hold: bool,

    /// A restart for a change begins only while one of these is open. Default: at any time.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 20))]
    pub windows: Vec<Window>,
}

impl Restarts {
    /// When the next window opens, if there are windows and none is open.
    pub fn closed_until(&self, now: Timestamp) -> Option<Timestamp> {
        self.windows.iter().filter_map(|window| window.opening(now).ok()).min().filter(|opening| now < *opening)
    }

    /// `None` if `soak` is not a duration.
    pub fn soak_duration(&self) -> Option<std::time::Duration> {
        match self.soak.as_deref().map(str::trim) {
            None | Some("" | "0") => Some(std::time::Duration::ZERO),
            Some(text) => text.parse::<SignedDuration>().ok()?.try_into().ok(),
        }
    }
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unprotected {
    Block,
    Allow,
}
