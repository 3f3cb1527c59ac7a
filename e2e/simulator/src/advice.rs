//! Where status asks a person to choose, this one takes the way that it names.

use quorate_api::keys;
use quorate_controller::world::Kind;
use serde_json::{Value, json};

use crate::changes::LIVE_KEY;
use crate::store::text;
use crate::universe::Universe;

impl Universe {
    pub fn follow_advice(&mut self) {
        let blockers = self.resource()["status"]["blockers"].as_array().cloned().unwrap_or_default();
        let is_down = self.quorum.leader.is_none() && blockers.iter().any(|blocker| blocker["reason"] == "PodFailing");
        for blocker in &blockers {
            let named = text(blocker, "/message").split(' ').nth(1).unwrap_or_default();
            match text(blocker, "/reason") {
                "LeaderLost" => self.elect_uncleanly(named),
                "RepairHeld" => self.withdraw_replacement(named),
                "NotValidated" if is_down => self.put_live_setting_back(),
                _ => continue,
            }
            self.note(format_args!("USER: follows the advice of {}", blocker["reason"]));
            self.ledger.count("choices left to a person");
        }
    }

    fn put_live_setting_back(&mut self) {
        let accepted = self.store.get(Kind::ConfigMap, "k-accepted-spec").map(|it| text(it, "/data/accepted.json"));
        let accepted: Value = serde_json::from_str(accepted.unwrap_or_default()).unwrap_or_default();
        self.edit_resource(|resource| {
            resource["spec"]["config"][LIVE_KEY] = accepted["spec"]["config"][LIVE_KEY].clone()
        });
    }

    pub fn withdraw_replacement(&mut self, pod: &str) {
        self.store.edit(Kind::Pod, pod, |pod| {
            json_patch::merge(&mut pod["metadata"]["annotations"], &json!({keys::REPLACE: null}))
        });
    }
}
