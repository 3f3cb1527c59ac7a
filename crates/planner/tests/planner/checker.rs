//! Whether a wave is safe, by brute force. It shares no code with the planner.

use std::collections::BTreeSet;

#[derive(Debug, Clone)]
pub struct Copies {
    pub minimum: usize,
    pub replicas: Vec<i32>,
    pub in_sync: Vec<i32>,
}

#[derive(Debug)]
pub struct Facts {
    pub voters: BTreeSet<i32>,
    pub caught_up_voters: BTreeSet<i32>,
    pub partitions: Vec<Copies>,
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

    for copies in &facts.partitions {
        if !copies.in_sync.iter().any(|node| wave.contains(node)) {
            continue;
        }
        let replicas = copies.replicas.len();
        let left = copies.in_sync.iter().filter(stays).count();
        let only_one_unprotected_copy = facts.allow_unprotected && replicas <= copies.minimum && left + 1 == replicas;
        if left < copies.minimum && !only_one_unprotected_copy {
            return Err(format!("{wave:?} leaves {left} in sync of {copies:?}"));
        }
    }
    Ok(())
}
