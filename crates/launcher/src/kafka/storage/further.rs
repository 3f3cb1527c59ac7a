//! Which of a broker's further volumes become log directories.
//!
//! Kafka does not notice that a log directory is missing. It creates that directory's partitions again, empty, and dies
//! on the duplicates if the directory comes back. So the launcher lists the volumes in use on the first volume, and takes
//! one off that list only if it has no partitions, or with the operator's permit.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result};
use fs_err as fs;
use quorate_node_spec::KafkaVolume;

use crate::files;
use crate::kafka::META;

/// On the first volume. In the default layout, a node that has never had a further volume has no such file.
const VOLUMES_IN_USE: &str = "quorate-volumes.json";

#[derive(Debug, Clone, Copy, PartialEq)]
enum Content {
    Unformatted,
    NoPartitions,
    Partitions,
    Unreadable,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Usage {
    /// It is a log directory.
    Use,
    /// It is a log directory, once it has been formatted under a permit.
    Format,
    /// It is leaving, and has no partitions.
    Release,
    /// It is leaving, and whatever was on it has been lost. To go on without it needs a permit.
    WriteOff,
    /// It is leaving, and is not in use.
    Ignore,
}

pub struct Further<'a> {
    pub volume: &'a KafkaVolume,
    pub usage: Usage,
    /// Whether it was a log directory at the last start.
    pub was_used: bool,
    pub partitions: BTreeSet<String>,
}

/// `None` if no server may start.
fn decide(content: Content, was_used: bool, is_leaving: bool) -> Option<Usage> {
    Some(match content {
        // Kafka cannot be kept from putting a new replica on a volume that is leaving. The operator moves it off.
        Content::Partitions => Usage::Use,
        Content::NoPartitions if is_leaving => Usage::Release,
        Content::NoPartitions => Usage::Use,
        // Kafka takes it offline, and serves the other volumes.
        Content::Unreadable if was_used => Usage::Use,
        Content::Unformatted if !is_leaving => Usage::Format,
        Content::Unformatted if was_used => Usage::WriteOff,
        Content::Unformatted | Content::Unreadable if is_leaving => Usage::Ignore,
        Content::Unformatted | Content::Unreadable => return None,
    })
}

impl<'a> Further<'a> {
    pub fn inspect(volume: &'a KafkaVolume, node_id: i32, was_used: bool, is_leaving: bool) -> Result<Self> {
        let found = partitions(&volume.log_path(node_id));
        let content = match &found {
            Ok(None) => Content::Unformatted,
            Ok(Some(partitions)) if partitions.is_empty() => Content::NoPartitions,
            Ok(Some(_)) => Content::Partitions,
            Err(error) => {
                eprintln!("quorate: cannot read the volume {}: {error:#}", volume.name);
                Content::Unreadable
            }
        };
        let usage = decide(content, was_used, is_leaving)
            .with_context(|| format!("the new volume {} cannot be read", volume.name))?;
        Ok(Self { volume, usage, was_used, partitions: found.ok().flatten().unwrap_or_default() })
    }

    pub fn is_log_directory(&self) -> bool {
        matches!(self.usage, Usage::Use | Usage::Format)
    }

    /// Leaves the volume unformatted, so that it is new if it ever comes back. Nothing is deleted until then.
    pub fn release(&self, node_id: i32) -> Result<()> {
        eprintln!("quorate: the volume {} has no partitions, and is no longer used", self.volume.name);
        let aside = self.volume.staging_path();
        if aside.exists() {
            fs::remove_dir_all(&aside)?;
        }
        fs::rename(self.volume.log_path(node_id), aside)?;
        Ok(fs::File::open(&self.volume.mount_path)?.sync_all()?)
    }
}

/// The names of the replicas' directories, or `None` if the log directory is not formatted.
pub fn partitions(log_directory: &Path) -> Result<Option<BTreeSet<String>>> {
    if !fs::exists(log_directory.join(META))? {
        return Ok(None);
    }
    let mut names = BTreeSet::new();
    for entry in fs::read_dir(log_directory)? {
        names.extend(entry?.file_name().into_string().ok().filter(|name| is_replica(name)));
    }
    Ok(Some(names))
}

/// A copy that is under way counts. What Kafka has set aside, as `-delete` or `-stray`, does not.
fn is_replica(name: &str) -> bool {
    let is_index = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    name.rsplit_once('-').is_some_and(|(_, end)| is_index(end) || end == "future")
}

pub fn read_in_use(first_mount: &Path) -> Result<Option<Vec<String>>> {
    files::read_json_if_present(first_mount, VOLUMES_IN_USE)
}

pub fn write_in_use(first_mount: &Path, names: &[String]) -> Result<()> {
    files::write_durably(&first_mount.join(VOLUMES_IN_USE), &serde_json::to_vec(names)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_volume_stops_being_a_log_directory_only_if_it_has_no_partitions_or_with_a_permit() {
        use Usage::*;
        // For a volume that is new, in use, new and leaving, and in use and leaving.
        for (content, expected) in [
            (Content::Partitions, [Some(Use), Some(Use), Some(Use), Some(Use)]),
            (Content::NoPartitions, [Some(Use), Some(Use), Some(Release), Some(Release)]),
            (Content::Unformatted, [Some(Format), Some(Format), Some(Ignore), Some(WriteOff)]),
            (Content::Unreadable, [None, Some(Use), Some(Ignore), Some(Use)]),
        ] {
            let cases = [(false, false), (true, false), (false, true), (true, true)];
            let found = cases.map(|(was_used, is_leaving)| decide(content, was_used, is_leaving));
            assert_eq!(found, expected, "{content:?}");
        }
    }

    #[test]
    fn a_replica_is_told_from_the_rest_of_a_log_directory() {
        for (name, expected) in [
            ("orders-0", true),
            ("my-delete-12", true),
            ("orders-0.0f3a-future", true),
            ("orders-0.0f3a-delete", false),
            ("orders-0.0f3a-stray", false),
            ("cleaner-offset-checkpoint", false),
            ("meta.properties", false),
        ] {
            assert_eq!(is_replica(name), expected, "{name}");
        }
    }
}
