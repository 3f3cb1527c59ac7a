//! A node's volume, memory and heap.

use k8s_openapi::api::core::v1::ResourceRequirements;
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;

use crate::{Problem, Storage, quantity};

pub struct Sizing<'a> {
    pub storage: &'a Storage,
    pub resources: Option<&'a ResourceRequirements>,
    pub heap: Option<&'a Quantity>,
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
        let derived = || self.memory_mebibytes().map_or(1024, |memory| (memory / 2).min(6 * 1024));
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
        } else if let Some(limit) = limit.filter(|limit| heap >= *limit) {
            let message =
                format!("{heap}Mi does not fit in the memory limit of {limit}Mi: lower it, or raise the limit");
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
