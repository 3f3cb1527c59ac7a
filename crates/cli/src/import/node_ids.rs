//! Node ids. Strimzi gives them out one by one, and a pool of Quorate's has one range.

use std::collections::BTreeSet;
use std::ops::{Range, RangeInclusive};

/// A pool that needs new ids starts at a multiple of this, which leaves the one before it room to grow.
const STEP: i64 = 100;
pub const VALID: RangeInclusive<i64> = 0..=999_999;

/// What decides a pool's ids under Strimzi.
#[derive(Default)]
pub struct Request {
    pub replicas: usize,
    /// From its status.
    pub current: BTreeSet<i64>,
    /// From `strimzi.io/next-node-ids`.
    pub next: Vec<RangeInclusive<i64>>,
}

/// Reads a list such as `[3, 10-19]`.
pub fn ranges(text: &str) -> Option<Vec<RangeInclusive<i64>>> {
    let id = |text: &str| text.trim().parse::<i64>().ok().filter(|id| VALID.contains(id));
    let range = |item: &str| {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        Some(id(first)?..=id(last)?)
    };
    text.strip_prefix('[')?.strip_suffix(']')?.split(',').take(1000).map(range).collect()
}

/// The ids that Strimzi gives each pool, in rising order. It serves the pools in the order of their names.
pub fn strimzis(pools: &[&Request]) -> Vec<Vec<i64>> {
    let mut used: BTreeSet<i64> = pools.iter().flat_map(|pool| pool.current.iter().copied()).collect();
    let mut all = Vec::new();
    for pool in pools {
        let mut ids: Vec<i64> = pool.current.iter().copied().take(pool.replicas).collect();
        let missing = pool.replicas - ids.len();
        let candidates = pool.next.iter().cloned().flatten().chain(0..);
        ids.extend(candidates.filter(|id| used.insert(*id)).take(missing));
        ids.sort_unstable();
        all.push(ids);
    }
    all
}

/// Each pool's new ids, from its size and its old ids, of which it has none if it was ZooKeeper. A pool whose ids have no
/// gap keeps them. Any other keeps its first, if the ids after that are free.
pub fn quorates(pools: &[(i64, &[i64])]) -> Vec<Range<i64>> {
    let from_first = |(replicas, old): &(i64, &[i64])| old.first().map(|first| *first..first + replicas);
    let kept = |pool: &(i64, &[i64])| from_first(pool).filter(|ids| ids.clone().eq(pool.1.iter().copied()));
    let mut taken: Vec<Range<i64>> = pools.iter().filter_map(kept).collect();
    let mut all = Vec::new();
    for pool in pools {
        let is_free = |ids: &Range<i64>| taken.iter().all(|other| other.end <= ids.start || ids.end <= other.start);
        let fresh = (taken.iter().map(|ids| ids.end).max().unwrap_or_default() / STEP + 1) * STEP;
        let ids = kept(pool).or(from_first(pool).filter(is_free)).unwrap_or(fresh..fresh + pool.0);
        taken.push(ids.clone());
        all.push(ids);
    }
    all
}

/// The runs of consecutive ids, the longest first. Of two that are as long, the lower comes first.
pub fn runs(ids: &[i64]) -> Vec<Range<i64>> {
    let chunks = ids.chunk_by(|id, next| id + 1 == *next);
    let mut runs = Vec::from_iter(chunks.map(|run| run[0]..run[0] + run.len() as i64));
    runs.sort_by_key(|run| run.start - run.end);
    runs
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(replicas: usize, current: &[i64], next: &str) -> Request {
        Request { replicas, current: current.iter().copied().collect(), next: ranges(next).unwrap_or_default() }
    }

    #[test]
    fn strimzi_takes_the_status_then_the_annotation_then_the_lowest_free_id() {
        for (first, second, expected) in [
            (request(2, &[], ""), request(1, &[], ""), [vec![0, 1], vec![2]]),
            (request(2, &[], "[6, 7]"), request(1, &[], "[100-199]"), [vec![6, 7], vec![100]]),
            (request(3, &[0, 1], ""), request(1, &[2], ""), [vec![0, 1, 3], vec![2]]),
            (request(1, &[4, 5], ""), request(2, &[], "[5-6]"), [vec![4], vec![0, 6]]),
            (request(1, &[], "six"), request(1, &[], "[9999999]"), [vec![0], vec![1]]),
        ] {
            assert_eq!(strimzis(&[&first, &second]), expected);
        }
    }

    #[test]
    fn the_longest_run_comes_first() {
        for (ids, expected) in [
            (vec![0, 1, 2], vec![(0, 3)]),
            (vec![0, 1, 2, 6], vec![(0, 3), (6, 7)]),
            (vec![0, 4, 5, 9], vec![(4, 6), (0, 1), (9, 10)]),
            (vec![], vec![]),
        ] {
            assert_eq!(Vec::from_iter(runs(&ids).iter().map(|run| (run.start, run.end))), expected);
        }
    }

    #[test]
    fn only_a_pool_with_a_gap_gets_other_ids() {
        for (first, second, expected) in [
            (vec![0, 1, 2], vec![3, 4, 5], [0..3, 3..6]),
            (vec![0, 2, 3], vec![10, 11, 12], [0..3, 10..13]),
            (vec![0, 1, 5], vec![2, 3, 4], [100..103, 2..5]),
            (vec![0, 1, 2], vec![], [0..3, 100..103]),
        ] {
            assert_eq!(quorates(&[(3, first.as_slice()), (3, second.as_slice())]), expected);
        }
    }
}
