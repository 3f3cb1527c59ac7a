//! Whether a wave is safe, by brute force. It shares no code with the planner.

use std::collections::BTreeSet;

#[derive(Debug, Clone)]
pub struct ModelPartition {
    pub minimum: usize,
    pub replicas: Vec<i32>,
    pub in_sync: Vec<i32>,
}

#[derive(Debug)]
pub struct Facts {
    pub voters: BTreeSet<i32>,
    pub caught_up_voters: BTreeSet<i32>,
    pub partitions: Vec<ModelPartition>,
    pub down: BTreeSet<i32>,
    pub allow_unprotected: bool,
}

pub fn check_wave(facts: &Facts, wave: &BTreeSet<i32>) -> Result<(), String> {
    let stays = |node: &&i32| !wave.contains(node) && !facts.down.contains(node);

    if !wave.is_disjoint(&facts.voters) {
        let voters = facts.voters.len();
        let left = facts.caught_up_voters.iter().filter(stays).count();
        let only_one_of_a_small_quorum = voters <= 2 && left + 1 == voters;
        if left * 2 <= voters && !only_one_of_a_small_quorum {
            return Err(format!("{wave:?} leaves {left} of {voters} voters"));
        }
    }

    for partition in &facts.partitions {
        if !partition.in_sync.iter().any(|node| wave.contains(node)) {
            continue;
        }
        let replicas = partition.replicas.len();
        let left = partition.in_sync.iter().filter(stays).count();
        let only_one_unprotected_replica =
            facts.allow_unprotected && replicas <= partition.minimum && left + 1 == replicas;
        if left < partition.minimum && !only_one_unprotected_replica {
            return Err(format!("{wave:?} leaves {left} in the ISR of {partition:?}"));
        }
    }
    Ok(())
}
