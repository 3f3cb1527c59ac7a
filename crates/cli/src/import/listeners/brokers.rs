//! `expose.brokers`. Each broker's address is worked out as Strimzi does. What the brokers share then becomes a pattern
//! with `{id}`, and the rest becomes `overrides`.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use quorate_api::ExposeKind;
use serde_json::{Value, json};

use super::formula;
use crate::import::fields::Severity::{Error, Gap, Note};
use crate::import::fields::{Fields, compact};
use crate::import::metadata::{self, Metadata};
use crate::import::pools::Broker;

const MOST_ENTRIES: usize = 1000;
const ID: &str = "{id}";

/// What the source says of one broker.
#[derive(Default)]
struct Address {
    /// That of its route.
    host: Option<String>,
    advertised_host: Option<String>,
    advertised_port: Option<i64>,
    node_port: Option<i64>,
    /// Its `loadBalancerIP` and `externalIPs`.
    ips: Value,
    metadata: Metadata,
}

impl Address {
    fn read(kind: ExposeKind, entry: &mut Fields) -> Self {
        Self {
            host: entry.text("host"),
            advertised_host: entry.text("advertisedHost"),
            advertised_port: entry.number("advertisedPort"),
            node_port: entry.number("nodePort"),
            ips: ips(kind, entry),
            metadata: metadata::read(entry),
        }
    }

    fn name(&self) -> Option<String> {
        self.advertised_host.clone().or(self.host.clone())
    }
}

/// The addresses that one Service asks for.
pub fn ips(kind: ExposeKind, service: &mut Fields) -> Value {
    let is_balanced = kind == ExposeKind::LoadBalancer;
    compact(json!({
        "loadBalancerIP": is_balanced.then(|| service.text("loadBalancerIP")),
        "externalIPs": (is_balanced || kind == ExposeKind::NodePort).then(|| service.texts("externalIPs")),
    }))
}

/// What the listener gives each broker that has no value of its own.
struct Templates {
    kind: ExposeKind,
    host: Option<String>,
    advertised_host: Option<String>,
    advertised_port: Option<String>,
    metadata: Metadata,
}

impl Templates {
    fn read(kind: ExposeKind, configuration: &mut Fields) -> Self {
        const PORT: &str = "advertisedPortTemplate";
        let advertised_port = configuration.text(PORT);
        match advertised_port.as_deref() {
            Some(text) if formula::evaluate(text, 0).is_none() => {
                configuration.say(Error, PORT, "write it like 443 or 9000 + {nodeId}");
            }
            Some(text) if text.contains("{nodeId}") => {
                configuration.say(Note, PORT, "is worked out for these brokers: check the port of one that you add");
            }
            _ => {}
        }
        let mut metadata = metadata::entries("labels", configuration.text_map("perBrokerLabelsTemplate"));
        metadata.extend(metadata::entries("annotations", configuration.text_map("perBrokerAnnotationsTemplate")));
        let [host, advertised_host] = ["hostTemplate", "advertisedHostTemplate"].map(|key| configuration.text(key));
        Self { kind, host, advertised_host, advertised_port, metadata }
    }

    /// `id` is the broker's old id, or a placeholder.
    fn complete(&self, own: Address, broker: &Broker, id: &str) -> Address {
        let pod = format!("{}-{id}", broker.pod_set);
        let fill = |template: &String| template.replace("{nodeId}", id).replace("{nodePodName}", &pod);
        let port = self.advertised_port.as_deref().and_then(|text| formula::evaluate(text, broker.old_id));
        let mut metadata = broker.templates.merged(self.kind);
        for (place, template) in &self.metadata {
            // A broker's own labels replace all those of the template, and so do its annotations.
            if own.metadata.keys().all(|(field, _)| *field != place.0) {
                metadata.insert(place.clone(), fill(template));
            }
        }
        metadata.extend(own.metadata);
        Address {
            host: own.host.or(self.host.as_ref().map(fill)),
            advertised_host: own.advertised_host.or(self.advertised_host.as_ref().map(fill)),
            advertised_port: own.advertised_port.or(port),
            node_port: own.node_port,
            ips: own.ips,
            metadata,
        }
    }
}

pub fn convert(kind: ExposeKind, configuration: &mut Fields, brokers: &[Broker]) -> Value {
    let templates = Templates::read(kind, configuration);
    let mut listed = listed(kind, configuration, brokers);
    let Some(first) = brokers.first() else { return Value::Null };
    let mut addresses = Vec::new();
    for broker in brokers {
        let own = listed.remove(&broker.old_id).unwrap_or_default();
        addresses.push(templates.complete(own, broker, &broker.old_id.to_string()));
    }
    if kind.is_routed() && addresses.iter().any(|address| address.host.is_some() && address.host != address.name()) {
        let message = "a broker's host and advertisedHost differ, and in Quorate it advertises its route's: keep one";
        configuration.say(Gap, "brokers", message);
    }
    // An annotation may be all that keeps a load balancer off the internet, and a broker that is added has no override.
    if kind == ExposeKind::LoadBalancer && brokers.iter().any(|it| it.templates.service != first.templates.service) {
        configuration.say(Gap, "brokers", "the pools' perPodService templates differ: make them the same");
    }
    let patterns = templates.complete(Address::default(), first, ID);
    let ids = Vec::from_iter(brokers.iter().map(|broker| broker.id));
    condensed(&ids, &addresses, &patterns)
}

/// The entries of `brokers`, by the old id.
fn listed(kind: ExposeKind, configuration: &mut Fields, brokers: &[Broker]) -> BTreeMap<i64, Address> {
    let mut listed: BTreeMap<i64, Address> = BTreeMap::new();
    for mut entry in configuration.at_most("brokers", MOST_ENTRIES).children("brokers") {
        let (id, address) = (entry.require("broker").number("broker"), Address::read(kind, &mut entry));
        listed.extend(id.map(|id| (id, address)));
    }
    let ids = BTreeSet::from_iter(brokers.iter().map(|broker| broker.old_id));
    let stray = listed.keys().find(|id| !ids.contains(*id));
    let unlisted = ids.iter().find(|id| !listed.contains_key(*id));
    match (stray, unlisted) {
        (Some(stray), Some(unlisted)) => {
            let cure = "If the ids are others, give the pools with their status, or with strimzi.io/next-node-ids";
            let message = format!("lists {stray}, which is no broker, and does not list the broker {unlisted}. {cure}");
            configuration.say(Gap, "brokers", message);
        }
        (Some(stray), None) => {
            configuration.say(Note, "brokers", format_args!("entries for no broker, such as {stray}, are left out"));
        }
        _ => {}
    }
    listed
}

/// `ids` are the new ones, in the order of `addresses`.
fn condensed(ids: &[i64], addresses: &[Address], patterns: &Address) -> Value {
    let overrides = addresses.iter().map(|address| address.ips.clone()).collect();
    let mut table = Table { ids, shared: Value::Null, overrides };
    let hosts = addresses.iter().map(Address::name).collect();
    table.add(patterns.name(), hosts, |object, host| object["host"] = host.into());
    let ports = addresses.iter().map(|address| address.advertised_port.map(|port| port.to_string())).collect();
    table.add(None, ports, |object, port| {
        object["advertisedPort"] = port.parse::<u16>().map_or_else(|_| json!(port), Value::from);
    });
    for place in BTreeSet::from_iter(addresses.iter().flat_map(|address| address.metadata.keys())) {
        let values = addresses.iter().map(|address| address.metadata.get(place).cloned()).collect();
        let template = patterns.metadata.get(place).cloned();
        table.add(template, values, |object, value| object[place.0][place.1.as_str()] = value.into());
    }
    table.add_node_ports(&Vec::from_iter(addresses.iter().map(|address| address.node_port)));
    table.finish()
}

struct Table<'a> {
    ids: &'a [i64],
    shared: Value,
    /// One for each of `ids`.
    overrides: Vec<Value>,
}

impl Table<'_> {
    /// Takes a field's value for each broker. An override cannot unset a field, so it is shared only if all have it.
    fn add(&mut self, template: Option<String>, values: Vec<Option<String>>, set: impl Fn(&mut Value, String)) {
        let complete: Option<Vec<String>> = values.iter().cloned().collect();
        let shared = complete.and_then(|values| template.or_else(|| pattern(self.ids, &values)));
        for ((id, value), own) in self.ids.iter().zip(values).zip(&mut self.overrides) {
            let usual = shared.as_deref().map(|pattern| filled(pattern, *id));
            if let Some(value) = value.filter(|value| Some(value) != usual.as_ref()) {
                set(own, value);
            }
        }
        if let Some(shared) = shared {
            set(&mut self.shared, shared);
        }
    }

    fn add_node_ports(&mut self, ports: &[Option<i64>]) {
        let firsts = BTreeSet::from_iter(ports.iter().zip(self.ids).map(|(port, id)| port.map(|port| port - id)));
        if let [Some(first @ 1..)] = Vec::from_iter(firsts)[..] {
            self.shared["firstNodePort"] = first.into();
            return;
        }
        for (port, own) in ports.iter().zip(&mut self.overrides) {
            own["nodePort"] = json!(port);
        }
    }

    fn finish(mut self) -> Value {
        let mut overrides = Vec::new();
        for (id, own) in self.ids.iter().zip(self.overrides) {
            let mut own = compact(own);
            if !own.is_null() {
                own["id"] = json!(id);
                overrides.push(own);
            }
        }
        self.shared["overrides"] = overrides.into();
        compact(self.shared)
    }
}

fn filled(pattern: &str, id: i64) -> String {
    pattern.replace(ID, &id.to_string())
}

/// The text that gives each broker's value once its id is put in.
fn pattern(ids: &[i64], values: &[String]) -> Option<String> {
    let (id, sample) = (ids.last()?.to_string(), values.last()?);
    let mut candidates = vec![sample.clone()];
    // The next broker's IP address does not follow from the others'.
    if sample.parse::<IpAddr>().is_err() {
        candidates.push(sample.replace(&id, ID));
        let places = sample.rmatch_indices(id.as_str()).take(20);
        candidates.extend(places.map(|(at, _)| format!("{}{ID}{}", &sample[..at], &sample[at + id.len()..])));
    }
    candidates.into_iter().find(|text| ids.iter().zip(values).all(|(id, value)| filled(text, *id) == *value))
}
