//! What Kubernetes knows about why a pod is down, to add to a blocker's message.

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;

use crate::nodes::node::Node;
use crate::nodes::node_set::ImageSource;
use crate::nodes::placement::Requirement;
use crate::nodes::revision::RevisionPart;
use crate::nodes::statefulset::storage_class;
use crate::nodes::{crashes, plugins, pods, pvcs};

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
        // A PVC that waits for its first consumer is unbound too, but the scheduler does not blame it.
        let blames_pvc = verdict.is_some_and(|verdict| verdict.contains("unbound immediate PersistentVolumeClaims"));
        let unbound = self.pvcs().filter(|pvc| blames_pvc && !pvcs::is_bound(pvc)).map(|pvc| {
            let class = storage_class(pvc).map_or("unset", String::as_str);
            format!("The PVC {} has no volume, and its class is {class}: see its events", pvc.name_any())
        });
        let verdict = verdict.map(|verdict| format!("The scheduler says: {}", verdict.trim_end_matches('.')));
        spread.into_iter().chain(verdict).chain(unbound).collect()
    }

    pub fn why_unready(&self) -> Vec<String> {
        let server = self.pod.and_then(|pod| pods::container(pod, self.set.server.container));
        let exit = server.and_then(crashes::latest_exit).map(|exit| format!("Its last run ended with {exit}"));
        exit.into_iter().chain(self.pod.and_then(too_few_dots)).collect()
    }

    pub fn why_failing(&self) -> Vec<String> {
        let server = &self.set.server;
        // A pod that is still to be replaced has another image than the spec.
        let pod = self.pod.filter(|_| !self.is_outdated_in(RevisionPart::Image));
        let waiting = pod.and_then(|pod| pods::container(pod, server.container)?.state.as_ref()?.waiting.as_ref());
        let reason = waiting.and_then(|waiting| waiting.reason.as_deref());
        let image = reason.and_then(|reason| missing_image(reason, &server.image, server.image_source));
        image.into_iter().chain(self.pod.and_then(plugins::failure)).collect()
    }
}

/// The kubelet gives the same reasons for a tag that does not exist and for a registry that does not answer.
fn missing_image(reason: &str, image: &str, source: ImageSource) -> Option<String> {
    let (field, cure) = match source {
        ImageSource::Version => ("spec.version", "give a version that has been released"),
        ImageSource::Image => ("spec.image", "correct its name or tag"),
        ImageSource::Override => ("an OperandOverride", "correct its name or tag there"),
    };
    ["ErrImagePull", "ImagePullBackOff", "InvalidImageName"].contains(&reason).then(|| {
        format!(
            "Its image {image} comes from {field}, and cannot be pulled: {cure}. If that is right, check the registry and the image pull Secrets"
        )
    })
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
fn an_image_that_cannot_be_pulled_is_traced_to_its_field() {
    let cases = [
        ("ErrImagePull", ImageSource::Version, Some("spec.version")),
        ("ImagePullBackOff", ImageSource::Image, Some("spec.image")),
        ("InvalidImageName", ImageSource::Override, Some("an OperandOverride")),
        ("CrashLoopBackOff", ImageSource::Version, None),
    ];
    for (reason, source, field) in cases {
        let message = missing_image(reason, "apache/kafka:4.3.99", source);
        let start = field.map(|field| format!("Its image apache/kafka:4.3.99 comes from {field}"));
        assert_eq!(message.as_deref().and_then(|it| it.split(',').next()), start.as_deref(), "{reason}");
    }
}

#[test]
fn ndots_below_four_is_reported() {
    let is_reported = |ndots: &str| {
        let spec = serde_json::json!({"containers": [], "dnsConfig": {"options": [{"name": "ndots", "value": ndots}]}});
        too_few_dots(&Pod { spec: serde_json::from_value(spec).unwrap(), ..Pod::default() }).is_some()
    };
    assert_eq!(["1", "3", "4", "many"].map(is_reported), [true, true, false, false]);
}
