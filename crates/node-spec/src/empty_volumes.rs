//! How a Kafka node's launcher tells the operator which of its volumes are empty. The operator has no other way to learn
//! that the disk behind a used PVC has been wiped.

use std::collections::BTreeSet;

use crate::layout::DEFAULT_VOLUME;

/// A launcher that waits for a format permit answers every HTTP request on this port with [`EmptyReport::text`]. One that
/// refuses a volume answers with [`crate::Refusal::line`].
pub const WAITING_PORT: u16 = 9089;

/// The answer when just the volume `data` is empty. Release 0.1.0 sends and understands no other.
pub const EMPTY_DISK: &str = "quorate: the disk is empty";
const NAMED_VOLUMES: &str = "quorate: these volumes are empty: ";
const NEVER_USED: &str = "they have never been used";
const REMAINING: &str = "the other volumes have: ";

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

/// What a launcher that waits for a format permit has found.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct EmptyReport {
    /// It includes a volume that the node has used, and that its pod does not mount.
    pub volumes: EmptyVolumes,
    pub loss: Loss,
}

/// Which of the node's replicas went with the empty volumes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Loss {
    /// The volumes are new, and the node has all that it had.
    Nothing,
    /// Any but these, which are on its other volumes. Each is named like `orders-3`.
    AllBut(BTreeSet<String>),
}

impl EmptyReport {
    /// A node with one volume has only the first line. A topic's name has no comma.
    pub fn text(&self) -> String {
        let line = self.volumes.line();
        match &self.loss {
            Loss::Nothing => format!("{line}\n{NEVER_USED}"),
            Loss::AllBut(partitions) if partitions.is_empty() => line,
            Loss::AllBut(partitions) => {
                format!("{line}\n{REMAINING}{}", Vec::from_iter(partitions.iter().map(String::as_str)).join(","))
            }
        }
    }

    /// A second line that is not understood counts as the loss of everything.
    pub fn from_text(text: &str) -> Option<Self> {
        let mut lines = text.lines();
        let volumes = EmptyVolumes::from_line(lines.next()?)?;
        let loss = match lines.next().unwrap_or_default() {
            NEVER_USED => Loss::Nothing,
            line => {
                let names = line.strip_prefix(REMAINING).unwrap_or_default();
                Loss::AllBut(names.split_terminator(',').map(str::to_owned).collect())
            }
        };
        Some(Self { volumes, loss })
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
    fn a_report_says_what_is_left_on_the_other_volumes() {
        let all_but = |names: &[&str]| Loss::AllBut(names.iter().map(|name| (*name).to_owned()).collect());
        let report = |loss| EmptyReport { volumes: EmptyVolumes(vec!["data".into()]), loss };
        for (loss, text) in [
            (all_but(&[]), "quorate: the disk is empty"),
            (all_but(&["a-0", "b.c-12"]), "quorate: the disk is empty\nthe other volumes have: a-0,b.c-12"),
            (Loss::Nothing, "quorate: the disk is empty\nthey have never been used"),
        ] {
            assert_eq!(report(loss.clone()).text(), text);
            assert_eq!(EmptyReport::from_text(text), Some(report(loss)));
        }
        assert_eq!(EmptyReport::from_text("quorate: the disk is empty\nlater words"), Some(report(all_but(&[]))));
    }

    #[test]
    fn no_other_answer_means_that_a_volume_is_empty() {
        let refusal = Refusal::UnknownData { path: "data".into() }.line();
        for line in ["", "data", "quorate: the disk is empty?", refusal.as_str()] {
            assert_eq!(EmptyVolumes::from_line(line), None, "{line}");
        }
    }
}
