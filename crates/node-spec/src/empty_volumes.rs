//! How a Kafka node's launcher tells the operator which of its volumes are empty. The operator has no other way to learn
//! that the disk behind a used PVC has been wiped.

use crate::layout::DEFAULT_VOLUME;

/// A launcher that waits for a format permit answers every HTTP request on this port with [`EmptyVolumes::line`]. One that
/// refuses a volume answers with [`crate::Refusal::line`].
pub const WAITING_PORT: u16 = 9089;

/// The answer when just the volume `data` is empty. Release 0.1.0 sends and understands no other.
pub const EMPTY_DISK: &str = "quorate: the disk is empty";
const NAMED_VOLUMES: &str = "quorate: these volumes are empty: ";

/// The volumes that a launcher waits to format, by [`crate::KafkaVolume::name`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct EmptyVolumes(pub Vec<String>);

impl EmptyVolumes {
    pub fn contains(&self, volume: &str) -> bool {
        self.0.iter().any(|name| name == volume)
    }

    /// What the launcher answers. A volume's name is a DNS label, so it has no comma.
    pub fn line(&self) -> String {
        if self.0 == [DEFAULT_VOLUME] { EMPTY_DISK.to_owned() } else { format!("{NAMED_VOLUMES}{}", self.0.join(",")) }
    }

    /// `None` for any other answer, such as a refusal.
    pub fn from_line(line: &str) -> Option<Self> {
        let names = if line == EMPTY_DISK { DEFAULT_VOLUME } else { line.strip_prefix(NAMED_VOLUMES)? };
        Some(Self(names.split_terminator(',').map(str::to_owned).collect()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Refusal;

    /// A launcher outlives the operator that started it, so these lines never change. The first is that of release 0.1.0.
    #[test]
    fn each_list_of_volumes_has_its_line() {
        for (names, line) in [
            (vec!["data"], "quorate: the disk is empty"),
            (vec!["more"], "quorate: these volumes are empty: more"),
            (vec!["data", "more"], "quorate: these volumes are empty: data,more"),
        ] {
            let volumes = EmptyVolumes(names.into_iter().map(str::to_owned).collect());
            assert_eq!(volumes.line(), line);
            assert_eq!(EmptyVolumes::from_line(line), Some(volumes));
            assert_eq!(Refusal::from_line(line), None);
        }
    }

    #[test]
    fn no_other_answer_means_that_a_volume_is_empty() {
        let refusal = Refusal::UnknownData { path: "data".into() }.line();
        for line in ["", "data", "quorate: the disk is empty?", refusal.as_str()] {
            assert_eq!(EmptyVolumes::from_line(line), None, "{line}");
        }
    }
}
