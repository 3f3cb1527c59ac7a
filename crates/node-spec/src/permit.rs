//! The format permit of a Kafka node. Its launcher formats no volume without one.

use serde::{Deserialize, Serialize};

use crate::layout::DEFAULT_VOLUME;

/// Allows the launcher to format the named volumes, if they are empty.
#[derive(Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Permit {
    pub cluster_id: String,
    /// The cluster's metadata version, for the storage tool's `--release-version`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub release: Option<String>,
    #[serde(rename = "to")]
    pub purpose: Purpose,
    /// By [`crate::KafkaVolume::name`]. Left out if it is just `data`.
    ///
    /// The launcher of release 0.1.0 ignores this field, and takes any permit to be for `data`. So a pod with that launcher
    /// must never get a permit that leaves `data` out.
    #[serde(default = "default_volumes", skip_serializing_if = "are_default_volumes")]
    pub volumes: Vec<String>,
}

impl Permit {
    pub fn covers(&self, volume: &str) -> bool {
        self.volumes.iter().any(|name| name == volume)
    }
}

fn default_volumes() -> Vec<String> {
    vec![DEFAULT_VOLUME.to_owned()]
}

fn are_default_volumes(volumes: &[String]) -> bool {
    volumes == [DEFAULT_VOLUME]
}

#[derive(Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub enum Purpose {
    /// Start a new quorum, with these initial controllers as its voters.
    #[serde(rename = "found")]
    Bootstrap(Vec<Voter>),
    /// Join the existing quorum as an observer.
    Join,
}

/// An entry of the storage tool's `--initial-controllers`.
#[derive(Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Voter {
    pub id: i32,
    pub host: String,
    pub directory_id: String,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn permit(purpose: Purpose, release: Option<&str>, volumes: &[&str]) -> Permit {
        let volumes = volumes.iter().map(|name| (*name).to_owned()).collect();
        Permit { cluster_id: "c".into(), release: release.map(str::to_owned), purpose, volumes }
    }

    /// The texts are those that release 0.1.0 stores, and that its launcher reads.
    #[test]
    fn a_permit_for_the_default_volume_is_read_and_written_as_in_the_last_release() {
        let voters = vec![Voter { id: 0, host: "h".into(), directory_id: "d".into() }];
        for (stored, expected) in [
            (r#"{"clusterId":"c","to":"join"}"#, permit(Purpose::Join, None, &["data"])),
            (r#"{"clusterId":"c","release":"4.3","to":"join"}"#, permit(Purpose::Join, Some("4.3"), &["data"])),
            (
                r#"{"clusterId":"c","release":"4.3","to":{"found":[{"id":0,"host":"h","directoryId":"d"}]}}"#,
                permit(Purpose::Bootstrap(voters), Some("4.3"), &["data"]),
            ),
        ] {
            assert_eq!(serde_json::from_str::<Permit>(stored).unwrap(), expected);
            assert_eq!(serde_json::to_string(&expected).unwrap(), stored);
        }
    }

    #[test]
    fn a_permit_covers_only_the_volumes_that_it_names() {
        for (stored, covers_data, covers_more) in [
            (r#"{"clusterId":"c","to":"join"}"#, true, false),
            (r#"{"clusterId":"c","to":"join","volumes":["more"]}"#, false, true),
            (r#"{"clusterId":"c","to":"join","volumes":["data","more"]}"#, true, true),
            (r#"{"clusterId":"c","to":"join","volumes":[]}"#, false, false),
        ] {
            let permit: Permit = serde_json::from_str(stored).unwrap();
            assert_eq!((permit.covers("data"), permit.covers("more")), (covers_data, covers_more), "{stored}");
            assert_eq!(serde_json::to_string(&permit).unwrap(), stored);
        }
    }
}
