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
}

impl Sabotage {
    /// Each of these checks must notice it, in some schedule.
    pub fn symptoms(self) -> &'static [&'static str] {
        match self {
            Self::Minimum | Self::Budget => &["stopping broker"],
            Self::InSync => &["stopping broker", "last copy"],
            Self::CaughtUp => &["stopping node"],
            Self::Placement => &["scaled away with"],
            Self::Record => &["restarted again"],
            Self::Throttle => &["the throttles"],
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
