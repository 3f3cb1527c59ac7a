//! What is counted as it happens.

use quorate_planner::Reason;
use strum::{EnumIter, IntoStaticStr};

pub enum Measurement {
    Restart(Cause),
    /// A change that this many nodes took with no restart. `keys` names the settings, loggers or listeners that
    /// changed.
    Live {
        change: LiveChangeKind,
        nodes: usize,
        keys: Vec<String>,
    },
}

impl Measurement {
    pub fn on_one_node(change: LiveChangeKind) -> Self {
        Self::Live { change, nodes: 1, keys: Vec::new() }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, EnumIter, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum LiveChangeKind {
    Settings,
    LogLevels,
    Certificate,
    Resources,
    Metadata,
    Volume,
}

/// A restart with several causes is counted under the one that is first here.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, EnumIter, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Cause {
    Forced,
    Hung,
    Replace,
    Drain,
    Revision,
    Setting,
    Address,
    Certificate,
    Volume,
    Requested,
}

impl From<&Reason> for Cause {
    fn from(reason: &Reason) -> Self {
        match reason {
            Reason::Forced => Self::Forced,
            Reason::Hung => Self::Hung,
            Reason::Replace => Self::Replace,
            Reason::Drain(_) => Self::Drain,
            Reason::Revision(_) => Self::Revision,
            Reason::Setting(_) | Reason::Defaults(_) => Self::Setting,
            Reason::Address(_) => Self::Address,
            Reason::Certificate(_) | Reason::Expiry(_) => Self::Certificate,
            Reason::Volume(_) | Reason::LogDirs(_) | Reason::Placement => Self::Volume,
            Reason::ClusterToken(_) | Reason::PodToken(_) => Self::Requested,
        }
    }
}
