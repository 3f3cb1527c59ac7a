//! What users do.

use Change::*;
use quorate_api::keys;
use quorate_controller::ports::kubernetes::Kind;
use serde_json::{Value, json};

use crate::brokers::Partition;
use crate::live_settings::HARMFUL_VALUE;
use crate::machine::{BAD_IMAGE, LATE_IMAGE};
use crate::revisions::PROBATION_TICKS;
use crate::store::{node_of, uid};
use crate::universe::{NAME, NodeId, TICK, Universe};

pub const LIVE_KEY: &str = "log.cleaner.backoff.ms";
/// Its number of replicas changes.
pub const ELASTIC_TOPIC: &str = "spare";
const REQUESTS: &str = "k.replicas";

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Change {
    Setting,
    Token,
    BadImage,
    LateImage,
    Revert,
    Cpu,
    Scale,
    Size,
    Label,
    Hold,
    Replace,
    LiveSetting,
    HarmfulSetting,
    RemoveSetting,
    BrokerSetting,
    Version,
    NewPool,
    Rebalance,
    TopicReplicas,
    /// Without this one, no schedule has further volumes.
    AddVolume,
    RemoveVolume,
    GrowVolume,
    ReplaceVolume,
}

const FOR_ALL: [Change; 13] =
    [Setting, Token, BadImage, LateImage, Revert, Cpu, Scale, Scale, Scale, Size, Label, Hold, Replace];
const FOR_KAFKA: [Change; 8] =
    [LiveSetting, HarmfulSetting, RemoveSetting, BrokerSetting, Version, NewPool, Rebalance, TopicReplicas];

fn probation() -> String {
    format!("{:#}", TICK * PROBATION_TICKS.cast_signed())
}

fn sizing(replicas: NodeId) -> Value {
    json!({"replicas": replicas, "storage": {"size": "1Gi", "whenScaled": "Delete"}, "resources": {"requests": {"cpu": "1"}}})
}

/// Pools are given as their roles and size.
pub fn kafka(pools: &[(&[&str], NodeId)]) -> Value {
    let pool = |((roles, replicas), index): (&(&[&str], NodeId), NodeId)| {
        let mut pool = sizing(*replicas);
        json_patch::merge(
            &mut pool,
            &json!({"name": format!("p{}", index * 300), "roles": roles, "firstNodeId": index * 300}),
        );
        pool
    };
    json!({
        "restarts": {"probation": probation()}, "version": "4.3.1", "config": {LIVE_KEY: 1000}, "zoneAwareness": {}, "rebalance": {"onScaleUp": true, "maxMoves": 4},
        "pools": Vec::from_iter(pools.iter().zip(0..).map(pool)), "listeners": [{"name": "plain", "port": 9092}],
    })
}

pub fn ensemble(members: NodeId) -> Value {
    let mut spec = sizing(members);
    (spec["version"], spec["restarts"]) = (json!("3.9.4"), json!({"probation": probation()}));
    spec
}

impl Universe {
    /// Each broker leads one partition with three replicas and `min.insync.replicas=2`. Two more partitions have 1.
    pub fn create_topics(&mut self) {
        let brokers = Vec::from_iter(self.brokers.unfenced.iter().copied());
        for (topic, count, copies, minimum) in
            [("ledger", brokers.len(), 3, 2), (ELASTIC_TOPIC, brokers.len().min(2), 2, 1)]
        {
            for (first, index) in (0..count).zip(0..) {
                let replicas = Vec::from_iter(brokers.iter().copied().cycle().skip(first).take(copies));
                let (in_sync, leader) = (replicas.clone(), replicas.first().copied());
                self.brokers.partitions.push(Partition {
                    topic,
                    index,
                    minimum,
                    replicas,
                    in_sync,
                    leader,
                    ..Default::default()
                });
            }
        }
    }

    pub fn edit_resource(&mut self, change: impl FnOnce(&mut Value)) {
        self.store.edit(self.kind, NAME, change);
    }

    /// A JSON pointer to the part of the spec that asks for the node.
    pub fn pool_of(&self, node: NodeId) -> Option<String> {
        let has = |pool: &Value| {
            let first = pool["firstNodeId"].as_i64().unwrap_or(if self.is_kafka() { 0 } else { 1 });
            (first..first + pool["replicas"].as_i64().unwrap_or_default()).contains(&node.into())
        };
        let spec = &self.resource()["spec"];
        match spec["pools"].as_array() {
            Some(pools) => pools.iter().position(has).map(|index| format!("/spec/pools/{index}")),
            None => has(spec).then(|| "/spec".to_owned()),
        }
    }

    pub fn is_wanted(&self, node: NodeId) -> bool {
        self.pool_of(node).is_some()
    }

    /// The number of replicas that has been asked for.
    pub fn requested_replicas(&self) -> Option<u64> {
        let requests = self.store.get(Kind::ConfigMap, REQUESTS)?["data"]["replicas.json"].as_str()?;
        serde_json::from_str::<Value>(requests).ok()?[ELASTIC_TOPIC].as_u64()
    }

    pub fn make_a_change(&mut self) {
        let mut choices = [&FOR_ALL[..], if self.is_kafka() { &FOR_KAFKA } else { &[] }].concat();
        choices.retain(|change| !self.omissions.changes.contains(change));
        let (Some(change), mut resource) = (self.dice.choice(choices), self.resource().clone()) else { return };
        let (value, spec) = (self.dice.i32(1..=3), &mut resource["spec"]);
        let pools = spec["pools"].as_array().map_or(0, Vec::len);
        let index = self.dice.usize(..pools.max(1));
        let is_broker = spec["pools"][index]["roles"].as_array().is_some_and(|roles| roles.contains(&json!("broker")));
        let pool = if pools > 0 { format!("/pools/{index}") } else { String::new() };
        let mut merge = |at: &str, patch: Value| spec.pointer_mut(at).map(|target| json_patch::merge(target, &patch));
        let mut annotation = None;
        match change {
            Setting if pools == 0 => merge("", json!({"config": {"maxClientCnxns": value}})),
            Setting => merge("", json!({"config": {"queued.max.requests": value}})),
            BrokerSetting => merge("", json!({"config": {"auto.create.topics.enable": value == 1}})),
            LiveSetting => merge("", json!({"config": {LIVE_KEY: value}})),
            HarmfulSetting => merge("", json!({"config": {LIVE_KEY: HARMFUL_VALUE}})),
            RemoveSetting => merge("", json!({"config": {LIVE_KEY: null}})),
            BadImage => merge("", json!({"image": BAD_IMAGE})),
            LateImage => merge("", json!({"image": LATE_IMAGE})),
            Revert => {
                merge("", json!({"image": null, "config": {"queued.max.requests": null, "maxClientCnxns": null}}))
            }
            Version => merge(
                "",
                json!({"version": "4.4.0", "metadataVersion": (value == 1).then_some("4.4").or(self.resource()["spec"]["metadataVersion"].as_str())}),
            ),
            Label => merge("", json!({"commonLabels": {"team": format!("t{value}")}})),
            Hold => merge("", json!({"restarts": {"hold": value > 1}})),
            Cpu => merge(&pool, json!({"resources": {"requests": {"cpu": value.to_string()}}})),
            Size => merge(&pool, json!({"storage": {"size": format!("{value}Gi")}})),
            Scale => merge(&pool, json!({"replicas": if is_broker { value + 2 } else { 2 * value - 1 }})),
            NewPool => {
                let first = 600 + 9 * self.tick;
                if self.resource()["spec"]["pools"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .any(|it| it["firstNodeId"] == first)
                {
                    return;
                }
                merge(&pool, json!({"name": format!("p{first}"), "firstNodeId": first}))
            }
            Token | Rebalance => {
                annotation.replace(if matches!(change, Token) { keys::RESTART } else { keys::REBALANCE }).map(drop)
            }
            Replace => return self.ask_to_replace(),
            TopicReplicas => return self.request_replicas(value.max(2)),
            AddVolume | RemoveVolume | GrowVolume | ReplaceVolume => unreachable!("the volumes' dice draw these"),
        };
        if let Some(key) = annotation {
            resource["metadata"]["annotations"][key] = json!(self.tick.to_string());
        }
        if matches!(change, Token) {
            self.ledger.owing.extend(self.store.all(Kind::Pod).map(|(_, pod)| uid(pod).to_owned()));
        }
        // For any other change, no node may restart at all.
        self.ledger.change += u32::from(matches!(
            change,
            Setting | BrokerSetting | Token | BadImage | LateImage | Revert | Version | Cpu
        ));
        self.note(format_args!("USER: {change:?} {value} {pool}"));
        self.store.put(self.kind, NAME, resource);
    }

    fn ask_to_replace(&mut self) {
        let Some(pod) = self.dice.choice(self.store.names(Kind::Pod)) else { return };
        self.note(format_args!("USER: replaces {pod}"));
        self.store.edit(Kind::Pod, &pod, |pod| pod["metadata"]["annotations"][keys::REPLACE] = json!("true"));
    }

    /// As the topic controller does.
    fn request_replicas(&mut self, replicas: i32) {
        self.note(format_args!("USER: {replicas} replicas of {ELASTIC_TOPIC}"));
        let metadata = json!({"labels": {keys::KIND: "KafkaCluster", keys::CLUSTER: NAME}});
        let data = json!({"replicas.json": json!({ELASTIC_TOPIC: replicas}).to_string()});
        self.store.put(Kind::ConfigMap, REQUESTS, json!({"metadata": metadata, "data": data}));
    }

    /// Takes back what nothing could carry out: a bad image or setting, a hold, and a new disk for a quorum that cannot spare one.
    pub fn relent(&mut self) {
        self.ledger.change += u32::from(!self.resource()["spec"]["image"].is_null());
        self.edit_resource(|resource| {
            json_patch::merge(&mut resource["spec"], &json!({"image": null, "restarts": {"hold": null}}))
        });
        self.revert_harmful_setting();
        let spec = &self.resource()["spec"];
        let voting = spec["pools"].as_array().and_then(|pools| pools.first()).unwrap_or(spec);
        let is_small = voting["replicas"].as_i64().min(self.quorum.voters.len().try_into().ok()) < Some(3);
        let is_broker = |pod: &String| {
            self.machines.get(&node_of(pod)).and_then(|it| it.kafka.as_ref()).is_some_and(|it| !it.controller)
        };
        let stuck: Vec<_> = self.store.names(Kind::Pod).into_iter().filter(|pod| is_small && !is_broker(pod)).collect();
        stuck.iter().for_each(|pod| self.withdraw_replacement(pod));
        self.refused = None;
        self.note("USER: relents");
    }
}
