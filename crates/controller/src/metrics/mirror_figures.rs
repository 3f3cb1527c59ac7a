//! What the operator knows of a mirror.

use jiff::Timestamp;

#[derive(Debug, Clone, Default)]
pub struct MirrorFigures {
    /// Whether it is stopped on purpose, or else is `Ready` and has a known lag, if it can have one.
    pub is_healthy: bool,
    /// When the clusters were last asked. `None` for a mirror that is not measured.
    pub asked: Option<Timestamp>,
    /// `None` if they did not answer then.
    pub progress: Option<MirrorProgress>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct MirrorProgress {
    /// Those on the source that are mirrored.
    pub partitions: usize,
    /// The sum of their end offsets.
    pub source_records: i64,
    pub record_lag: i64,
    /// `None` if the groups' offsets are not synced, or not seen on the target.
    pub offset_lag: Option<i64>,
    pub groups_without_offsets: Vec<String>,
}
