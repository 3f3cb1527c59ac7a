//! A node's volume, memory and heap.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::ResourceRequirements;
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;

use crate::{Problem, Storage, quantity};

/// Kafka keeps its data in the page cache, and gains nothing from more.
pub(crate) const KAFKA_HEAP_MEBIBYTES: u64 = 6 * 1024;
/// Above this a JVM loses its compressed pointers.
pub(crate) const COMPRESSED_HEAP_MEBIBYTES: u64 = 31 * 1024;
/// The least that a JVM needs beside its heap, for its code, threads and buffers.
const OFF_HEAP_MEBIBYTES: u64 = 128;

#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Side {
    Limits,
    Requests,
}

pub struct Sizing<'a> {
    /// `None` for nodes that keep no data.
    pub storage: Option<&'a Storage>,
    pub resources: Option<&'a ResourceRequirements>,
    pub heap: Option<&'a Quantity>,
    /// The most that is derived from the memory, when `heap` is not set.
    pub largest_default_heap_mebibytes: u64,
}

impl Sizing<'_> {
    /// The container's memory limit, or else its request, and which of the two it is.
    fn memory(&self) -> Option<(Side, &Quantity)> {
        sides(self.resources?).find_map(|(side, amounts)| Some((side, amounts.get("memory")?)))
    }

    pub fn memory_mebibytes(&self) -> Option<u64> {
        quantity::mebibytes(&self.memory()?.1.0)
    }

    /// The heap, if the user has chosen it.
    pub fn chosen_heap_mebibytes(&self) -> Option<u64> {
        quantity::mebibytes(&self.heap?.0)
    }

    pub fn heap_mebibytes(&self) -> u64 {
        // These servers live on the page cache, so the heap takes only part of the memory.
        let derived =
            || self.memory_mebibytes().map_or(1024, |memory| (memory / 2).min(self.largest_default_heap_mebibytes));
        self.chosen_heap_mebibytes().unwrap_or_else(derived)
    }

    pub(crate) fn problems(&self, at: &str, smallest_heap_mebibytes: u64) -> Vec<Problem> {
        let size = self.storage.map(|storage| &storage.size);
        let mut problems = Vec::from_iter(size.and_then(|size| not_a_size(format!("{at}.storage.size"), size)));
        problems.extend(self.heap.and_then(|heap| not_a_size(format!("{at}.heap"), heap)));
        problems.extend(
            self.resources.iter().flat_map(|resources| resource_problems(&format!("{at}.resources"), resources)),
        );
        if !problems.is_empty() {
            return problems;
        }
        problems.extend(size.and_then(|size| volume_size_problem(format!("{at}.storage.size"), size)));
        problems.extend(match self.heap {
            Some(written) => self.chosen_heap_problem(at, written, smallest_heap_mebibytes),
            None => self.derived_heap_problem(at, smallest_heap_mebibytes),
        });
        problems
    }

    /// The largest heap that fits in the memory limit, if there is one.
    fn room_mebibytes(&self) -> Option<u64> {
        let (_, limit) = self.memory().filter(|(side, _)| *side == Side::Limits)?;
        Some(quantity::mebibytes(&limit.0)?.saturating_sub(OFF_HEAP_MEBIBYTES))
    }

    fn chosen_heap_problem(&self, at: &str, written: &Quantity, smallest: u64) -> Option<Problem> {
        let heap = self.heap_mebibytes();
        if heap < smallest {
            let too_small = || format!("{} is a heap of {heap}Mi: raise it to {smallest}Mi or more", written.0);
            return Some(Problem::new(format!("{at}.heap"), wrong_unit(written).unwrap_or_else(too_small)));
        }
        let room = self.room_mebibytes().filter(|room| heap > *room)?;
        let (limit, needed) = (&self.memory()?.1.0, heap.saturating_add(OFF_HEAP_MEBIBYTES));
        let why = format!("as the JVM needs {OFF_HEAP_MEBIBYTES}Mi or more beside its heap");
        // No heap that the server can run with would fit, so lowering it is no cure.
        if room < smallest {
            let message =
                format!("{limit} is too little for a heap of {heap}Mi, {why}: raise it to {needed}Mi or more");
            return Some(Problem::new(format!("{at}.resources.limits.memory"), message));
        }
        let message = format!(
            "{} does not fit in the memory limit of {limit}, {why}: lower it to {room}Mi, or raise the limit to {needed}Mi",
            written.0
        );
        Some(Problem::new(format!("{at}.heap"), message))
    }

    /// The user has set no `heap`, so the memory is the field to change.
    fn derived_heap_problem(&self, at: &str, smallest: u64) -> Option<Problem> {
        let ((side, memory), heap) = (self.memory()?, self.heap_mebibytes());
        if heap >= smallest && self.room_mebibytes().is_none_or(|room| heap <= room) {
            return None;
        }
        let needed = 2 * smallest.max(OFF_HEAP_MEBIBYTES);
        let too_little = || {
            format!(
                "{} is too little. Half of it makes a heap of {heap}Mi, and the server needs a heap of {smallest}Mi and {OFF_HEAP_MEBIBYTES}Mi beside it: raise it to {needed}Mi or more",
                memory.0
            )
        };
        Some(Problem::new(format!("{at}.resources.{side}.memory"), wrong_unit(memory).unwrap_or_else(too_little)))
    }
}

/// The limits come first.
fn sides(resources: &ResourceRequirements) -> impl Iterator<Item = (Side, &BTreeMap<String, Quantity>)> {
    let both = [(Side::Limits, &resources.limits), (Side::Requests, &resources.requests)];
    both.into_iter().filter_map(|(side, amounts)| Some((side, amounts.as_ref()?)))
}

fn not_a_size(field: String, amount: &Quantity) -> Option<Problem> {
    let message = || {
        let cure = quantity::meant_size(&amount.0).unwrap_or_else(|| "it like 512Mi or 8Gi".into());
        format!("{:?} is not a quantity as Kubernetes spells them: write {cure}", amount.0)
    };
    quantity::millis(&amount.0).is_none().then(|| Problem::new(field, message()))
}

pub(crate) fn volume_size_problem(field: String, size: &Quantity) -> Option<Problem> {
    if quantity::mebibytes(&size.0) != Some(0) {
        return not_a_size(field, size);
    }
    Some(Problem::new(field, format!("{} is less than a mebibyte: give it a unit, such as 10Gi", size.0)))
}

/// For an amount of memory that is a valid quantity, but under a mebibyte: the JVM's `512m`, or a bare `1024`.
fn wrong_unit(amount: &Quantity) -> Option<String> {
    let text = &amount.0;
    let meant = quantity::meant_size(text).filter(|_| quantity::mebibytes(text) == Some(0))?;
    let why = match text.chars().last()? {
        'm' => "m means thousandths of a byte",
        '0'..='9' => "a number alone means bytes",
        _ => return None,
    };
    Some(format!("{text} is less than a mebibyte, as {why}: write {meant}"))
}

fn amount_problem(at: &str, side: Side, name: &str, amount: &Quantity) -> Option<Problem> {
    let field = format!("{at}.{side}.{name}");
    match (name, quantity::millis(&amount.0)) {
        ("memory" | "ephemeral-storage", None) => not_a_size(field, amount),
        (_, None) => Some(Problem::new(field, format!("{:?} is not a quantity: write it like 500m or 2", amount.0))),
        // No container starts under such a limit. A request that small does no harm by itself.
        ("memory", Some(_)) if side == Side::Limits => Some(Problem::new(field, wrong_unit(amount)?)),
        _ => None,
    }
}

pub(crate) fn resource_problems(at: &str, resources: &ResourceRequirements) -> Vec<Problem> {
    let mut problems = Vec::new();
    for (side, amounts) in sides(resources) {
        problems.extend(amounts.iter().filter_map(|(name, amount)| amount_problem(at, side, name, amount)));
    }
    if !problems.is_empty() {
        return problems;
    }
    for (name, request) in resources.requests.iter().flatten() {
        let Some(limit) = resources.limits.as_ref().and_then(|limits| limits.get(name)) else { continue };
        if quantity::millis(&request.0).zip(quantity::millis(&limit.0)).is_some_and(|(request, limit)| request > limit)
        {
            let message = format!("{} is above the limit of {}: lower it, or raise the limit", request.0, limit.0);
            problems.push(Problem::new(format!("{at}.requests.{name}"), message));
        }
    }
    problems
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_heap_is_half_of_the_memory_up_to_a_cap_and_must_leave_room_for_the_jvm() {
        // The limit, `heap` and the cap; and then the heap in MiB, and whether it is refused.
        let cases = [
            ("64Gi", None, KAFKA_HEAP_MEBIBYTES, 6144, false),
            ("32Gi", None, COMPRESSED_HEAP_MEBIBYTES, 16_384, false),
            ("128Gi", None, COMPRESSED_HEAP_MEBIBYTES, 31_744, false),
            ("321Mi", Some("320Mi"), KAFKA_HEAP_MEBIBYTES, 320, true),
            ("448Mi", Some("320Mi"), KAFKA_HEAP_MEBIBYTES, 320, false),
        ];
        let storage = serde_json::from_value(json!({"size": "1Gi"})).unwrap();
        for (limit, heap, cap, expected, is_refused) in cases {
            let resources = serde_json::from_value(json!({"limits": {"memory": limit}})).unwrap();
            let heap = heap.map(|heap| Quantity(heap.into()));
            let sizing = Sizing {
                storage: Some(&storage),
                resources: Some(&resources),
                heap: heap.as_ref(),
                largest_default_heap_mebibytes: cap,
            };
            let found = (sizing.heap_mebibytes(), !sizing.problems("spec", 64).is_empty());
            assert_eq!(found, (expected, is_refused), "{limit}");
        }
    }

    /// `spec.<field>: <message>` of each problem.
    fn refusals(heap: Option<&str>, side: &str, memory: &str, smallest: u64) -> Vec<String> {
        let storage = serde_json::from_value(json!({"size": "1Gi"})).unwrap();
        let resources = serde_json::from_value(json!({side: {"memory": memory}})).unwrap();
        let heap = heap.map(|heap| Quantity(heap.into()));
        let sizing = Sizing {
            storage: Some(&storage),
            resources: Some(&resources),
            heap: heap.as_ref(),
            largest_default_heap_mebibytes: KAFKA_HEAP_MEBIBYTES,
        };
        sizing.problems("spec", smallest).iter().map(Problem::to_string).collect()
    }

    #[test]
    fn a_slip_is_blamed_on_a_field_that_the_user_wrote_and_comes_with_its_cure() {
        const LIMIT: &str = "spec.resources.limits.memory:";
        const REQUEST: &str = "spec.resources.requests.memory:";
        const HEAP: &str = "spec.heap:";
        // `heap`, the memory and the server's smallest heap; and then the field and the cure.
        let cases = [
            (None, "limits", "200Mi", 256, LIMIT, "raise it to 512Mi or more"),
            (None, "requests", "200Mi", 256, REQUEST, "raise it to 512Mi or more"),
            (None, "limits", "200Mi", 64, LIMIT, "raise it to 256Mi or more"),
            (None, "limits", "200Mi", 128, LIMIT, "raise it to 256Mi or more"),
            (None, "limits", "2g", 256, LIMIT, "write 2Gi"),
            (None, "requests", "2048m", 256, REQUEST, "write 2048Mi"),
            (Some("1Gi"), "limits", "2048", 256, LIMIT, "write 2048Mi"),
            (Some("256Mi"), "limits", "200Mi", 256, LIMIT, "raise it to 384Mi or more"),
            (Some("1g"), "limits", "4Gi", 256, HEAP, "write 1Gi"),
            (Some("512m"), "limits", "4Gi", 256, HEAP, "write 512Mi"),
            (Some("1024"), "limits", "4Gi", 256, HEAP, "write 1024Mi"),
            (Some("2"), "limits", "4Gi", 256, HEAP, "write 2Gi"),
            (Some("256M"), "limits", "4Gi", 256, HEAP, "a heap of 244Mi: raise it to 256Mi or more"),
            (Some("1G"), "limits", "1Gi", 256, HEAP, "lower it to 896Mi, or raise the limit to 1081Mi"),
        ];
        for (heap, side, memory, smallest, field, cure) in cases {
            let found = refusals(heap, side, memory, smallest);
            assert!(matches!(&found[..], [only] if only.starts_with(field) && only.ends_with(cure)), "{found:?}");
        }
    }

    #[test]
    fn what_runs_is_not_refused() {
        let cases = [
            (Some("1G"), "limits", "2G", 256),
            (Some("1Gi"), "requests", "512m", 256),
            (None, "requests", "200Mi", 64),
            (None, "limits", "512Mi", 256),
            (None, "limits", "256Mi", 128),
        ];
        for (heap, side, memory, smallest) in cases {
            assert_eq!(refusals(heap, side, memory, smallest), [""; 0], "{heap:?}, {memory}");
        }
    }
}
