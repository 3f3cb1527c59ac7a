//! pravega's `ZookeeperCluster` as a `ZooKeeperEnsemble`. To pravega's operator a zero means the default.

mod sasl;

use k8s_openapi::api::core::v1::{Container, EnvVar, ResourceRequirements, Volume, VolumeMount};
use serde_json::{Map, Value, json};

use super::fields::Severity::Note;
use super::fields::{Fields, compact, with};
use super::pod_labels::Pods;
use super::source::{Source, own_keys};
use super::{Input, pod, selectors};

const DEFAULT_VERSION: &str = "3.9.4";
const DEFAULT_SIZE: &str = "20Gi";
const SAME_NAME: &str = "commitLogCount globalOutstandingLimit initLimit maxClientCnxns maxCnxns maxSessionTimeout \
    minSessionTimeout preAllocSize snapCount snapSizeLimitInKb syncLimit tickTime";
const RENAMED: [(&str, &str); 2] =
    [("autoPurgePurgeInterval", "autopurge.purgeInterval"), ("autoPurgeSnapRetainCount", "autopurge.snapRetainCount")];

pub fn ensemble(source: &mut Source, input: &Input) -> (&'static str, Value) {
    source.say(
        Note,
        "pravega's operator is deprecated. docs/guides/zookeeper-migration.md says why, and how to move the data",
    );
    source.say(Note, "znodes' ACLs, which pravega's operator skips, are now enforced");
    source.say(Note, "clients in other namespaces are shut out until you list those in allowedNamespaces");
    let (name, spec) = (source.manifest.name(), &mut source.spec);
    // The old Services select by these, and would send their clients to the new members.
    let labels = |fields: &mut Fields| {
        let mut labels = own_keys(fields, "labels");
        labels.retain(|key, value| !(["app", "release"].contains(&key.as_str()) && value == name));
        labels
    };
    let mut old_pod = spec.child("pod");
    let mut pod = pod::common(&mut old_pod);
    pod["labels"] = labels(&mut old_pod).into();
    pod["annotations"] = own_keys(&mut old_pod, "annotations").into();
    pod["nodeSelector"] = old_pod.text_map("nodeSelector").into();
    pod["serviceAccountName"] = old_pod.text("serviceAccountName").into();
    pod["env"] = old_pod.kubernetes::<Vec<EnvVar>>("env");
    pod["sidecars"] = spec.kubernetes::<Vec<Container>>("containers");
    pod["initContainers"] = spec.kubernetes::<Vec<Container>>("initContainers");
    pod["volumes"] = spec.kubernetes::<Vec<Volume>>("volumes");
    pod["volumeMounts"] = spec.kubernetes::<Vec<VolumeMount>>("volumeMounts");
    spec.discard_if("maxUnavailableReplicas", "1");
    let mut config = config(spec.child("config"));
    let authentication = sasl::take_over(source.manifest, input, spec, &mut config, &mut pod);
    let mut ensemble = compact(json!({
        "version": version(spec.child("image")),
        "replicas": spec.number("replicas").filter(|replicas| *replicas > 0).unwrap_or(3),
        "storage": storage(spec),
        "config": config,
        "clientAuthentication": authentication,
        "resources": compact(old_pod.kubernetes::<ResourceRequirements>("resources")),
        "commonLabels": labels(spec),
        "pod": compact(pod),
    }));
    let pods = Pods::of_ensemble(name, &ensemble);
    if let Some(pod) = ensemble.get_mut("pod") {
        selectors::translate(pod, "spec.pod", &pods, source, input);
    }
    // pravega's members always serve metrics.
    ("ZooKeeperEnsemble", with(ensemble, "metrics", true, Value::Null))
}

/// The tags of pravega's own image are its operator's versions.
fn version(mut image: Fields) -> String {
    let is_release = |tag: &String| {
        ["3.8.", "3.9."].iter().any(|it| tag.strip_prefix(it).is_some_and(|patch| patch.parse::<u8>().is_ok()))
    };
    image.text("tag").filter(is_release).unwrap_or_else(|| {
        image.say(Note, "tag", format_args!("names no ZooKeeper 3.8 or 3.9, so the version is {DEFAULT_VERSION}"));
        DEFAULT_VERSION.into()
    })
}

/// A setting that Quorate refuses stays in, and so refuses the ensemble: it may be the one that asks clients to log in.
fn config(mut config: Fields) -> Map<String, Value> {
    let mut settings = config.at_most("additionalConfig", super::settings::MOST_KEYS).text_map("additionalConfig");
    for (old, new) in SAME_NAME.split(' ').map(|key| (key, key)).chain(RENAMED) {
        settings.extend(config.number(old).filter(|value| *value > 0).map(|value| (new.to_owned(), value.into())));
    }
    settings
}

fn storage(spec: &mut Fields) -> Value {
    if spec.choice("storageType", &[("persistence", false), ("ephemeral", true)]) == Some(true) {
        spec.say(
            Note,
            "storageType",
            "Quorate has no ephemeral storage, so it becomes a PVC that goes with the member",
        );
        let size = spec.child("ephemeral").child("emptydirvolumesource").text("sizeLimit");
        return json!({"size": size.unwrap_or(DEFAULT_SIZE.into()), "whenDeleted": "Delete", "whenScaled": "Delete"});
    }
    let mut persistence = spec.child("persistence");
    let policy = persistence.choice("reclaimPolicy", &[("Retain", None), ("Delete", Some("Delete"))]);
    let mut pvc = persistence.child("spec");
    let size = pvc.child("resources").child("requests").text("storage").unwrap_or(DEFAULT_SIZE.into());
    compact(json!({"size": size, "class": pvc.text("storageClassName"), "whenDeleted": policy, "whenScaled": policy}))
}
