//! Ways to break a safety rule from outside the operator, which show that the checks can fail.

use clap::ValueEnum;

use crate::universe::Universe;

#[derive(Clone, Copy, PartialEq, Debug, ValueEnum)]
pub enum Sabotage {
    /// Every topic's minimum reads 1.
    Minimum,
    /// Every replica reads as in sync.
    InSync,
    /// Every voter reads as caught up.
    CaughtUp,
    /// Kafka reports no partitions.
    Placement,
    /// Evictions ignore the budgets.
    Budget,
    /// New pods lose their revision, and status its record of the roll.
    Record,
    /// Throttles are never lifted.
    Throttle,
    /// A crash strikes every node, and disks forget what they had synced.
    Fsync,
    /// `restarts.probation` reads 0s.
    Probation,
    /// `restarts.hold` reads false.
    Hold,
    /// The copy of the kept template cannot be read.
    Fallback,
    /// Every broker reads as unfenced.
    Fencing,
    /// A live setting always reads as in effect.
    Settings,
    /// A broker outlives a harmful setting, so it passes as a scout.
    Survivor,
    /// New pods lose their revision.
    Webhook,
}

impl Sabotage {
    /// Each of these checks must notice it, in some schedule.
    pub fn symptoms(self) -> &'static [&'static str] {
        match self {
            Self::Minimum | Self::Budget => &["stopping broker"],
            Self::InSync => &["stopping broker", "last copy", "moving"],
            Self::CaughtUp => &["stopping node", "changing the vote"],
            Self::Placement => &["scaled away with"],
            Self::Record => &["restarted again"],
            Self::Throttle => &["the throttles"],
            Self::Fsync => &["without its acknowledged records", "lacks a committed write"],
            Self::Probation => &["before its probation", "has not lasted"],
            Self::Hold => &["under a hold"],
            Self::Fallback => &["has not lasted"],
            Self::Fencing => &["hangs for over two minutes"],
            Self::Settings => &["it is Ready, but"],
            Self::Survivor => &["is given the live value"],
            Self::Webhook => &["called ineffective"],
        }
    }
}

impl Universe {
    pub fn is_sabotaged(&self, sabotage: Sabotage) -> bool {
        self.sabotage == Some(sabotage)
    }

    pub fn ignores_budgets(&self) -> bool {
        self.is_sabotaged(Sabotage::Budget)
    }
}
