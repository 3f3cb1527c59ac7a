//! The checks that status tells the truth.

use quorate_controller::ports::kubernetes::Kind;
use serde_json::Value;

use crate::changes::LIVE_KEY;
use crate::checks::REQUESTS;
use crate::revisions::image;
use crate::sabotage::Sabotage;
use crate::store::{annotation, node_of, text, uid};
use crate::universe::Universe;

/// Every node reads the first. Only brokers read the second.
const READ_ONLY_KEYS: [&str; 2] = ["queued.max.requests", "auto.create.topics.enable"];

impl Universe {
    /// After a reconcile that nothing disturbed.
    pub fn check_status(&mut self) {
        let status = &self.resource()["status"];
        let is_ready = status["conditions"][0]["status"] == "True";
        let mut blockers = status["blockers"].as_array().into_iter().flatten();
        // Nothing here changes a pod behind the operator's back.
        if blockers.any(|it| it["reason"] == "RestartIneffective") && !self.is_sabotaged(Sabotage::Record) {
            self.fail("a restart is called ineffective".into());
        } else if is_ready {
            self.ledger.count("reports of Ready");
            let untruth = self.store.all(Kind::Pod).find_map(|(name, pod)| Some((name, self.differs(name, pod)?)));
            match untruth.map(|(pod, what)| format!("it is Ready, but {pod} {what}")) {
                Some(untruth) => self.fail(untruth),
                None => self.note_ready_revisions(),
            }
        }
    }

    pub fn accepted(&self) -> Value {
        let accepted = self.store.get(Kind::ConfigMap, "k-accepted-spec").map(|it| text(it, "/data/accepted.json"));
        serde_json::from_str(accepted.unwrap_or_default()).unwrap_or_default()
    }

    /// Whether the spec has a change for a restart that the accepted spec lacks.
    pub fn awaits_validation(&self) -> bool {
        let parts = |spec: &Value| {
            let pools =
                spec["pools"].as_array().into_iter().flatten().map(|pool| &pool["resources"]["requests"]["cpu"]);
            let parts =
                [&spec["version"], &spec["image"]].into_iter().chain(READ_ONLY_KEYS.map(|key| &spec["config"][key]));
            Vec::from_iter(parts.chain(pools).map(|part| part.to_string().replace('"', "")))
        };
        self.is_kafka() && parts(&self.accepted()["spec"]) != parts(&self.resource()["spec"])
    }

    /// How a pod differs from the spec and from what was asked of it.
    fn differs(&self, name: &str, pod: &Value) -> Option<String> {
        let (spec, id) = (&self.resource()["spec"], node_of(name));
        let is_asked = self.ledger.owing.contains(uid(pod))
            || self.tainted.contains(text(pod, "/spec/nodeName"))
            || REQUESTS.iter().any(|key| annotation(pod, key).is_some());
        let has_image = match spec["image"].as_str() {
            Some(wanted) => image(pod) == wanted,
            None => image(pod).ends_with(text(spec, "/version")),
        };
        if is_asked {
            return Some("was to restart, and has not".into());
        } else if !has_image {
            return Some(format!("runs the image {}", image(pod)));
        }
        let machine = self.machines.get(&id).filter(|machine| machine.kafka.is_some())?;
        if let Some(difference) = self.wrong_volumes(id, machine) {
            return Some(difference);
        }
        let keys = if machine.is_broker() {
            &[READ_ONLY_KEYS[0], READ_ONLY_KEYS[1], LIVE_KEY][..]
        } else {
            &READ_ONLY_KEYS[..1]
        };
        keys.iter().find_map(|key| {
            let wanted = spec["config"].get(key).map(ToString::to_string).or_else(|| self.default_setting(key));
            let found = self.setting(id, key).effective;
            (found != wanted).then(|| format!("has the setting {key}={found:?}"))
        })
    }
}
