//! A node's volume, memory and heap.

use k8s_openapi::api::core::v1::ResourceRequirements;
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;

use crate::{Problem, Storage, quantity};

/// Kafka keeps its data in the page cache, and gains nothing from more.
pub(crate) const KAFKA_HEAP_MEBIBYTES: u64 = 6 * 1024;
/// Above this a JVM loses its compressed pointers.
pub(crate) const COMPRESSED_HEAP_MEBIBYTES: u64 = 31 * 1024;
/// The least that a JVM needs beside its heap, for its code, threads and buffers.
const OFF_HEAP_MEBIBYTES: u64 = 128;

pub struct Sizing<'a> {
    pub storage: &'a Storage,
    pub resources: Option<&'a ResourceRequirements>,
    pub heap: Option<&'a Quantity>,
    /// The most that is derived from the memory, when `heap` is not set.
    pub largest_default_heap_mebibytes: u64,
}

impl Sizing<'_> {
    /// The container's memory limit, or else its request.
    pub fn memory_mebibytes(&self) -> Option<u64> {
        let resources = self.resources?;
        let memory =
            [&resources.limits, &resources.requests].into_iter().flatten().find_map(|amounts| amounts.get("memory"))?;
        quantity::mebibytes(&memory.0)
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
        let mut problems = Vec::from_iter(not_a_quantity(format!("{at}.storage.size"), &self.storage.size));
        problems.extend(self.heap.and_then(|heap| not_a_quantity(format!("{at}.heap"), heap)));
        problems.extend(
            self.resources.iter().flat_map(|resources| resource_problems(&format!("{at}.resources"), resources)),
        );
        if !problems.is_empty() {
            return problems;
        }
        if quantity::mebibytes(&self.storage.size.0) == Some(0) {
            let message = format!("{} is less than a mebibyte: give it a unit, such as 10Gi", self.storage.size.0);
            problems.push(Problem::new(format!("{at}.storage.size"), message));
        }
        let heap = self.heap_mebibytes();
        let limit =
            self.resources.and_then(|resources| quantity::mebibytes(&resources.limits.as_ref()?.get("memory")?.0));
        if heap < smallest_heap_mebibytes {
            let field = if self.heap.is_some() { "heap" } else { "resources" };
            let message = format!(
                "gives a heap of {heap}Mi, and the server needs {smallest_heap_mebibytes}Mi or more: use a unit such as Mi or Gi (m means thousandths)"
            );
            problems.push(Problem::new(format!("{at}.{field}"), message));
        } else if let Some(limit) = limit.filter(|limit| heap.saturating_add(OFF_HEAP_MEBIBYTES) > *limit) {
            let message = format!(
                "{heap}Mi does not fit in the memory limit of {limit}Mi, as the JVM needs {OFF_HEAP_MEBIBYTES}Mi or more beside its heap: lower it, or raise the limit"
            );
            problems.push(Problem::new(format!("{at}.heap"), message));
        }
        problems
    }
}

fn not_a_quantity(field: String, amount: &Quantity) -> Option<Problem> {
    let message = || format!("{:?} is not a quantity: write it like 500m, 2, 512Mi or 8Gi", amount.0);
    quantity::millis(&amount.0).is_none().then(|| Problem::new(field, message()))
}

pub(crate) fn resource_problems(at: &str, resources: &ResourceRequirements) -> Vec<Problem> {
    let mut problems = Vec::new();
    for (side, amounts) in [("requests", &resources.requests), ("limits", &resources.limits)] {
        problems.extend(
            amounts.iter().flatten().filter_map(|(name, amount)| not_a_quantity(format!("{at}.{side}.{name}"), amount)),
        );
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
                storage: &storage,
                resources: Some(&resources),
                heap: heap.as_ref(),
                largest_default_heap_mebibytes: cap,
            };
            let found = (sizing.heap_mebibytes(), !sizing.problems("spec", 64).is_empty());
            assert_eq!(found, (expected, is_refused), "{limit}");
        }
    }
}
