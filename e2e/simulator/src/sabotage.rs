//! Ways to break a safety rule from outside the operator, which show that the checks can fail.

use clap::ValueEnum;

use crate::changes::Change;
use crate::faults::Fault;
use crate::universe::{Omissions, Universe};

#[derive(Clone, Copy, PartialEq, Debug, ValueEnum)]
pub enum Sabotage {
    /// Every topic's `min.insync.replicas` reads 1.
    Minimum,
    /// Every replica reads as in the ISR.
    InSync,
    /// A reassignment keeps only a replica that is out of the ISR, if there is one.
    Target,
    /// Every voter reads as caught up.
    CaughtUp,
    /// Kafka reports no partitions.
    Placement,
    /// Evictions ignore the PDBs.
    Pdb,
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
    /// A broker survives a harmful setting, so as a scout it lets the setting spread.
    Survivor,
    /// New pods lose their revision.
    Webhook,
}

/// A check that must notice a sabotage, in some schedule.
pub struct Symptom {
    /// Part of the violation.
    pub text: &'static str,
    /// Schedules have only the ingredients that can bring it out, so that it is found quickly.
    pub omissions: Omissions,
}

fn symptom(text: &'static str, changes: &[Change], faults: &[Fault]) -> Symptom {
    fn all_but<T: ValueEnum + PartialEq>(kept: &[T]) -> Vec<T> {
        T::value_variants().iter().filter(|it| !kept.contains(it)).cloned().collect()
    }
    Symptom { text, omissions: Omissions { changes: all_but(changes), faults: all_but(faults), violation: None } }
}

impl Symptom {
    /// For a symptom that nearly always follows another violation.
    fn after(mut self, violation: &'static str) -> Self {
        self.omissions.violation = Some(violation);
        self
    }
}

impl Sabotage {
    pub fn symptoms(self) -> Vec<Symptom> {
        use Change::*;
        use Fault::*;
        match self {
            Self::Minimum => vec![symptom("stopping broker", &[Token], &[Crash, Lag])],
            Self::Pdb => vec![symptom("stopping broker", &[], &[Drain])],
            Self::InSync => vec![
                symptom("stopping broker", &[Token], &[ReplicaFails, Lag]),
                symptom("loses acknowledged writes", &[Replace], &[ReplicaFails, Lag, Crash]).after("stopping broker"),
            ],
            Self::Target => vec![symptom("takes it below min.insync.replicas", &[TopicReplicas], &[ReplicaFails, Lag])],
            Self::CaughtUp => {
                vec![symptom("stopping node", &[Token], &[Lag]), symptom("changing the vote", &[Scale], &[Lag])]
            }
            Self::Placement => vec![symptom("scaled away with", &[Scale], &[])],
            Self::Record => vec![symptom("restarted again", &[Setting], &[])],
            Self::Throttle => vec![symptom("the throttles", &[TopicReplicas], &[])],
            Self::Fsync => vec![
                symptom("without its acknowledged records", &[], &[Crash]),
                symptom("lacks a committed write", &[], &[Crash]),
            ],
            Self::Probation => {
                vec![symptom("before its probation", &[Setting], &[]), symptom("has not lasted", &[Setting], &[])]
            }
            Self::Hold => vec![symptom("under a hold", &[Hold, Token], &[])],
            Self::Fallback => vec![symptom("has not lasted", &[BadImage], &[SetOrphaned, TemplateDamaged])],
            Self::Fencing => vec![symptom("hangs for over two minutes", &[], &[Hang])],
            Self::Settings => vec![symptom("it is Ready, but", &[LiveSetting], &[])],
            Self::Survivor => vec![symptom("is given the live value", &[HarmfulSetting], &[])],
            Self::Webhook => vec![symptom("called ineffective", &[Setting], &[])],
        }
    }
}

impl Universe {
    pub fn is_sabotaged(&self, sabotage: Sabotage) -> bool {
        self.sabotage == Some(sabotage)
    }

    pub fn ignores_pdbs(&self) -> bool {
        self.is_sabotaged(Sabotage::Pdb)
    }
}
