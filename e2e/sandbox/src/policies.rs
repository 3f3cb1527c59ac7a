//! Enforces the ingress rules of NetworkPolicies between pods, for TCP.
//!
//! Routing rules in each pod's own namespace drop its answers to pods that may not connect. So a connection that is not allowed times
//! out, as with most network plugins. The node can reach every pod, as Kubernetes promises.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use anyhow::Result;
use k8s_openapi::api::core::v1::{Namespace, Pod};
use k8s_openapi::api::networking::v1::{NetworkPolicy, NetworkPolicyPeer, NetworkPolicyPort};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::core::{Selector, SelectorExt};
use kube::{Client, ResourceExt};
use tokio::sync::{Notify, watch};

use crate::mirror::mirror;
use crate::network::{self, NODE_ADDRESS};
use crate::state::State;

/// A pod's own connections start from the ports above, so those stay open.
const LAST_GUARDED_PORT: i32 = 32767;

/// A range of ports, and a pod that may reach it. `None` is every pod.
type Opening = (i32, i32, Option<IpAddr>);

/// By the address of each pod that a policy selects.
#[derive(Default)]
pub struct Openings(HashMap<IpAddr, BTreeSet<Opening>>);

impl Openings {
    pub fn allow(&self, from: IpAddr, to: SocketAddr) -> bool {
        let fits = |(first, last, peer): &Opening| {
            (*first..=*last).contains(&to.port().into()) && peer.is_none_or(|it| it == from)
        };
        from == NODE_ADDRESS || from == to.ip() || self.0.get(&to.ip()).is_none_or(|openings| openings.iter().any(fits))
    }
}

struct Network {
    pods: Vec<(IpAddr, Arc<Pod>)>,
    namespaces: Vec<Arc<Namespace>>,
    policies: Vec<Arc<NetworkPolicy>>,
}

pub async fn run(state: &State, client: &Client, published: watch::Sender<Openings>) -> Result<()> {
    let changed = Arc::new(Notify::new());
    let pods = mirror::<Pod>(client, &changed).await?;
    let namespaces = mirror::<Namespace>(client, &changed).await?;
    let policies = mirror::<NetworkPolicy>(client, &changed).await?;
    let mut installed = HashMap::<String, BTreeSet<String>>::new();
    loop {
        let addressed = |pod: Arc<Pod>| Some((pod.status.as_ref()?.pod_ip.as_ref()?.parse().ok()?, pod));
        let running = pods.state().into_iter().filter(|pod| state.pod(&pod.uid().unwrap_or_default()).exists());
        let network = Network {
            pods: running.filter_map(addressed).collect(),
            namespaces: namespaces.state(),
            policies: policies.state(),
        };
        let (mut openings, mut earlier) = (Openings::default(), std::mem::take(&mut installed));
        for (address, pod) in &network.pods {
            let (uid, own) = (pod.uid().unwrap_or_default(), network.openings(pod));
            let (had, wanted) = (earlier.remove(&uid).unwrap_or_default(), own.as_ref().map(rules).unwrap_or_default());
            let added = wanted.difference(&had).map(|rule| format!("rule add {rule}"));
            let script = Vec::from_iter(added.chain(had.difference(&wanted).map(|rule| format!("rule delete {rule}"))));
            // It fails for a pod that has just stopped.
            if !script.is_empty()
                && let Err(error) = network::configure_pod(&state.pod(&uid), &script.join("\n")).await
            {
                tracing::debug!(pod = pod.name_any(), "cannot enforce its policies: {error:#}");
            }
            installed.insert(uid, wanted);
            openings.0.extend(own.map(|own| (*address, own)));
        }
        published.send_replace(openings);
        changed.notified().await;
    }
}

/// The last of them, in the order of the set too, is the one that drops.
fn rules(openings: &BTreeSet<Opening>) -> BTreeSet<String> {
    let open = |(first, last, peer): &Opening| {
        // Within one priority, the kernel takes a rule that names no address for any that does.
        let to = peer.map_or("priority 11".into(), |peer| format!("priority 12 to {peer}"));
        let last = last.min(&LAST_GUARDED_PORT);
        (first <= last).then(|| format!("{to} ipproto tcp sport {first}-{last} table main"))
    };
    let fixed = [
        format!("priority 10 to {NODE_ADDRESS} table main"),
        format!("priority 13 ipproto tcp sport 1-{LAST_GUARDED_PORT} blackhole"),
    ];
    openings.iter().filter_map(open).chain(fixed).collect()
}

fn selects(selector: Option<&LabelSelector>, labels: &BTreeMap<String, String>) -> bool {
    selector.is_none_or(|selector| Selector::try_from(selector.clone()).is_ok_and(|it| it.matches(labels)))
}

fn range(port: &NetworkPolicyPort, pod: &Pod) -> Option<(i32, i32)> {
    let mut named = pod.spec.iter().flat_map(|spec| &spec.containers).flat_map(|it| &it.ports).flatten();
    let first = match &port.port {
        _ if port.protocol.as_deref().is_some_and(|protocol| protocol != "TCP") => return None,
        None => return Some((1, LAST_GUARDED_PORT)),
        Some(IntOrString::Int(number)) => *number,
        Some(IntOrString::String(name)) => named.find(|it| it.name.as_ref() == Some(name))?.container_port,
    };
    Some((first, port.end_port.unwrap_or(first)))
}

impl Network {
    /// `None` if no policy selects it.
    fn openings(&self, pod: &Pod) -> Option<BTreeSet<Opening>> {
        let own = self.policies.iter().filter(|policy| policy.namespace() == pod.namespace());
        let specs = Vec::from_iter(own.filter_map(|policy| policy.spec.as_ref()).filter(|spec| {
            spec.policy_types.iter().flatten().any(|kind| kind == "Ingress")
                && selects(spec.pod_selector.as_ref(), pod.labels())
        }));
        let mut openings = BTreeSet::new();
        for rule in specs.iter().flat_map(|spec| &spec.ingress).flatten() {
            let ranges = match rule.ports.as_deref().unwrap_or_default() {
                [] => vec![(1, LAST_GUARDED_PORT)],
                ports => ports.iter().filter_map(|port| range(port, pod)).collect(),
            };
            let peers = match rule.from.as_deref().unwrap_or_default() {
                [] => vec![None],
                peers => {
                    let admitted =
                        self.pods.iter().filter(|(_, it)| peers.iter().any(|peer| self.admits(peer, pod, it)));
                    admitted.map(|(address, _)| Some(*address)).collect()
                }
            };
            openings.extend(ranges.iter().flat_map(|(first, last)| peers.iter().map(|peer| (*first, *last, *peer))));
        }
        (!specs.is_empty()).then_some(openings)
    }

    /// An `ipBlock` is meant for addresses outside the cluster, and admits no pod here.
    fn admits(&self, peer: &NetworkPolicyPeer, target: &Pod, client: &Pod) -> bool {
        let mut home = self.namespaces.iter().filter(|it| it.metadata.name == client.metadata.namespace);
        let is_in_scope = match &peer.namespace_selector {
            None => client.metadata.namespace == target.metadata.namespace,
            selector => home.any(|namespace| selects(selector.as_ref(), namespace.labels())),
        };
        peer.ip_block.is_none() && is_in_scope && selects(peer.pod_selector.as_ref(), client.labels())
    }
}
