//! What Kubernetes knows about why a pod is down, to add to a blocker's message.

use k8s_openapi::api::core::v1::Pod;

use crate::nodes::node::Node;
use crate::nodes::placement::Requirement;
use crate::nodes::{crashes, pods};

/// The dots in `<pod>.<service>.<namespace>.svc`.
const DOTS_IN_A_HOST_NAME: u8 = 3;

impl Node<'_> {
    pub fn why_unschedulable(&self) -> Vec<String> {
        let verdict = self.pod.and_then(|pod| pods::condition(pod, "PodScheduled")?.message.as_deref());
        // What follows its first sentence is about preemption, and changes too often to be worth a write of the status.
        let verdict = verdict.and_then(|verdict| verdict.split(". ").next());
        let spread = self.waits_with(Requirement::ZoneSpread).then(|| {
            "Its pool is spread evenly over every zone that has a Kubernetes node, even a full or tainted one: make room in the emptiest zone, or leave that zone out with pod.nodeSelector or pod.affinity".to_owned()
        });
        let verdict = verdict.map(|verdict| format!("The scheduler says: {}", verdict.trim_end_matches('.')));
        spread.into_iter().chain(verdict).collect()
    }

    pub fn why_unready(&self) -> Vec<String> {
        let server = self.pod.and_then(|pod| pods::container(pod, self.set.server.container));
        let exit = server.and_then(crashes::latest_exit).map(|exit| format!("Its last run ended with {exit}"));
        exit.into_iter().chain(self.pod.and_then(too_few_dots)).collect()
    }
}

/// musl never tries the search path for a name with `ndots` dots or more. Some policies lower `ndots` on every pod.
fn too_few_dots(pod: &Pod) -> Option<String> {
    let options = pod.spec.as_ref()?.dns_config.as_ref()?.options.as_ref()?;
    let ndots: u8 = options.iter().rfind(|it| it.name.as_deref() == Some("ndots"))?.value.as_ref()?.parse().ok()?;
    (ndots <= DOTS_IN_A_HOST_NAME).then(|| {
        format!(
            "Something has set its ndots to {ndots}, with which an Alpine image such as apache/kafka cannot resolve its peers: exempt these pods from that policy"
        )
    })
}

#[test]
fn ndots_below_four_is_reported() {
    let is_reported = |ndots: &str| {
        let spec = serde_json::json!({"containers": [], "dnsConfig": {"options": [{"name": "ndots", "value": ndots}]}});
        too_few_dots(&Pod { spec: serde_json::from_value(spec).unwrap(), ..Pod::default() }).is_some()
    };
    assert_eq!(["1", "3", "4", "many"].map(is_reported), [true, true, false, false]);
}
