//! When the certificates that servers really present expire, as a metric.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use jiff::Timestamp;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use crate::owner::Owner;
use crate::world::Kind;

/// The earliest over the nodes, by listener.
pub(crate) type ByListener = BTreeMap<String, Timestamp>;

#[derive(Default)]
pub struct Expiries(Mutex<BTreeMap<(Kind, String, String), ByListener>>);

impl Expiries {
    pub(crate) fn record(&self, owner: &Owner, expiries: ByListener) {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.insert((owner.kind, owner.namespace.clone(), owner.name.clone()), expiries);
        all.retain(|_, expiries| !expiries.is_empty());
    }

    /// In the OpenMetrics text format.
    pub fn page(&self) -> String {
        let family = Family::<[(&str, String); 4], Gauge>::default();
        for ((kind, namespace, name), expiries) in self.0.lock().unwrap_or_else(PoisonError::into_inner).iter() {
            for (listener, end) in expiries {
                let labels = [
                    ("kind", format!("{kind:?}")),
                    ("resource_namespace", namespace.clone()),
                    ("resource", name.clone()),
                    ("listener", listener.clone()),
                ];
                family.get_or_create(&labels).set(end.as_second());
            }
        }
        let (mut registry, mut page) = (Registry::default(), String::new());
        registry.register(
            "quorate_certificate_expiry_timestamp_seconds",
            "When the first certificate that a listener presents expires",
            family,
        );
        // Writing to a string cannot fail.
        let _ = prometheus_client::encoding::text::encode(&mut page, &registry);
        page
    }
}
