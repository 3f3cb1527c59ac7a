//! What a cluster at rest looks like, without what depends on its past.

use std::collections::BTreeMap;

use quorate_api::{keys, quantity};
use quorate_controller::ports::kubernetes::Kind;
use serde_json::{Value, json};

use crate::changes::{ELASTIC_TOPIC, LIVE_KEY};
use crate::history::is_history;
use crate::machine::Machine;
use crate::revisions::set_of;
use crate::store::{annotation, node_of, text};
use crate::universe::Universe;
use crate::volumes::MOVE_THROTTLE;
use crate::workloads::{claim_of, claims};

pub type Fingerprint = BTreeMap<String, Value>;

impl Universe {
    pub fn fingerprint(&self) -> Fingerprint {
        let mut fingerprint = Fingerprint::new();
        let mut add = |kind, name: &str, object: &Value, content: Value| {
            fingerprint.insert(format!("{kind:?} {name}"), json!([object["metadata"]["labels"], content]));
        };
        for kind in [Kind::Service, Kind::NetworkPolicy, Kind::PodDisruptionBudget] {
            self.store.all(kind).for_each(|(name, object)| add(kind, name, object, object["spec"].clone()));
        }
        self.store.all(Kind::Secret).for_each(|(name, secret)| add(Kind::Secret, name, secret, Value::Null));
        let mut configs = Vec::new();
        // The PVC of a node that left before it was ever seen running is kept, as nothing is known of it.
        let pvcs = || {
            self.store
                .all(Kind::PersistentVolumeClaim)
                .filter(|(name, pvc)| annotation(pvc, keys::NODE_ID).is_some() || self.pod_with(name).is_some())
        };
        for (name, set) in self.store.all(Kind::StatefulSet) {
            let spec = &set["spec"];
            let sizes = claims(spec).map(|(volume, it)| (volume, text(it, "/spec/resources/requests/storage")));
            let sizes = BTreeMap::from_iter(sizes);
            add(Kind::StatefulSet, name, set, json!([spec["replicas"], spec["template"], sizes]));
            configs.extend(annotation(&spec["template"], "quorate.dev/fixed-config"));
            for (name, pvc) in pvcs().filter(|(pvc, _)| set_of(claim_of(pvc).1) == name.as_str()) {
                let size = sizes.get(claim_of(name).0).copied();
                let is_large_enough =
                    quantity::millis(text(pvc, "/status/capacity/storage")) >= size.and_then(quantity::millis);
                add(
                    Kind::PersistentVolumeClaim,
                    name,
                    pvc,
                    json!([is_large_enough, annotation(pvc, keys::NODE_ID), annotation(pvc, keys::RETIRED)]),
                );
            }
        }
        for (name, config) in self.store.all(Kind::ConfigMap).filter(|(name, _)| !name.ends_with(".replicas")) {
            // A pod that was resized in place keeps the config of its first revision.
            let is_a_pods =
                self.store.all(Kind::Pod).any(|(_, pod)| annotation(pod, "quorate.dev/fixed-config") == Some(name));
            if configs.contains(&name.as_str()) || !is_a_pods {
                let mut data = config["data"].clone();
                // A removed setting stays pinned at its default for as long as a process has it from its file.
                let has_it_from_file =
                    |it: &Machine| *name == format!("{}-live", set_of(&it.pod)) && it.file.contains_key(LIVE_KEY);
                if self.resource()["spec"]["config"][LIVE_KEY].is_null() && self.machines.values().any(has_it_from_file)
                {
                    data["removed.json"] = json!(
                        text(&data, "/removed.json").replace(&format!("\"pinned\":[\"{LIVE_KEY}\"]"), "\"pinned\":[]")
                    );
                }
                // The history is all past, and has a check of its own.
                add(Kind::ConfigMap, name, config, if is_history(name) { Value::Null } else { data });
            }
        }
        for (name, pod) in self.store.all(Kind::Pod) {
            let (cpu, live) = (
                text(pod, "/spec/containers/0/resources/requests/cpu"),
                self.setting(node_of(name), LIVE_KEY).effective,
            );
            add(
                Kind::Pod,
                name,
                pod,
                json!([annotation(pod, keys::REVISION), annotation(pod, "quorate.dev/permit"), cpu, live]),
            );
        }

        let kafka = &self.brokers;
        let settings = kafka.overrides.values().chain(kafka.topic_settings.values());
        let is_misplaced = |partition: &&crate::brokers::Partition| {
            let wanted = if partition.topic == ELASTIC_TOPIC { self.requested_replicas().unwrap_or(2) } else { 3 };
            partition.replicas.len() as u64 != wanted || partition.in_sync.len() < partition.replicas.len()
        };
        let facts = [
            ("the voters", json!(Vec::from_iter(self.quorum.voters.keys().map(|id| (id, self.is_voter(*id)))))),
            ("the brokers", json!(Vec::from_iter(kafka.registered.keys()))),
            ("the number of PVCs", json!(pvcs().count())),
            (
                "the throttles",
                json!(Vec::from_iter(
                    settings.flat_map(BTreeMap::keys).filter(|key| key.contains("throttled") || *key == MOVE_THROTTLE)
                )),
            ),
            (
                "the unfinished partitions",
                json!(Vec::from_iter(kafka.partitions.iter().filter(is_misplaced).map(|it| it.name()))),
            ),
            (
                "the metadata's level",
                json!(self.resource()["spec"]["metadataVersion"].as_str().map(|_| kafka.metadata_level)),
            ),
        ];
        fingerprint.extend(facts.map(|(name, value)| (name.to_owned(), value)));
        fingerprint
    }
}
