//! A pod's kubelet, launcher and process, and the disks under it.

use std::collections::BTreeMap;

use base64::Engine;
use quorate_controller::ports::kubernetes::Kind;
use quorate_node_spec::{
    self as node_spec, EmptyReport, LEAVING_VOLUMES, LiveSpec, NodeSpec, Permit, Purpose, Server, Settings, file,
};
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::changes::LIVE_KEY;
use crate::revisions::{PROBATION_TICKS, image};
use crate::store::{annotation, has_finalizer, is_going};
use crate::universe::{NAME, NodeId, Universe};
use crate::workloads::is_ready;

pub const BAD_IMAGE: &str = "broken:1";
/// Its server starts, catches up, and exits just before a probation would end.
pub const LATE_IMAGE: &str = "fails-late:1";
pub const HARMFUL_IMAGES: [&str; 2] = [BAD_IMAGE, LATE_IMAGE];
/// How long a hung server outlives its deletion, unless that shortens its grace period.
const GRACE_TICKS: u32 = 20;

#[derive(Clone, Default)]
pub struct Disk {
    pub is_formatted: bool,
    /// No server starts on it until it has grown, which it does only while it is being mounted.
    pub is_full: bool,
    /// Kafka tells voters apart by it. ZooKeeper has none.
    pub directory: u128,
    /// An empty ZooKeeper member votes only once it has synced, unless it bootstraps the ensemble.
    pub may_vote: bool,
    /// How much of the quorum's log it has.
    pub offset: u64,
    /// The same for each partition.
    pub logs: BTreeMap<usize, u64>,
    /// The replicas that are being copied to it from the broker's other volumes, each with the tick at which that is done.
    pub copies: BTreeMap<usize, u32>,
    /// Only a further volume fails. Its broker runs on without it.
    pub has_failed: bool,
    /// On a broker's first volume: the launcher's list of the further ones that were log directories at the last start.
    pub volumes_in_use: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Phase {
    Created,
    Failing,
    AwaitsPermit,
    /// These three have the ticks that are left.
    BackingOff(u32),
    Starting(u32),
    Stopping(u32),
    Running,
    /// Its process is frozen, and its port stays open.
    Hung,
}

#[derive(Clone)]
pub struct Machine {
    pub pod: String,
    /// The uid of its first PVC.
    pub disk: String,
    /// The same for each further volume of its pod.
    pub mounts: BTreeMap<String, String>,
    /// Those that its launcher has put in `log.dirs`.
    pub further_log_dirs: Vec<String>,
    /// Where this process has been told to put replicas that it has yet to get.
    pub chosen_volumes: BTreeMap<usize, String>,
    /// What its launcher answers while it waits for a permit.
    pub report: Option<EmptyReport>,
    pub phase: Phase,
    pub restarts: u32,
    /// Ticks until it has caught up.
    pub behind: u32,
    /// Ticks until the operator can reach it.
    pub cut_off: u32,
    /// The moment at which its pod was made.
    pub created: u64,
    /// Ticks for which this process has run.
    pub uptime: u32,
    /// Whether a reconcile has found this process caught up, and has stored its status.
    pub was_seen_serving: bool,
    /// The partition that this process has stopped fetching.
    pub failed_replica: Option<usize>,
    /// Ticks for which it has hung since the faults stopped, and for how many in a row the rest of the cluster was healthy.
    pub hung_for: u32,
    pub hung_alone: u32,
    pub kafka: Option<node_spec::Kafka>,
    pub file: Settings,
    pub certificate: Vec<u8>,
}

impl Machine {
    pub fn new(pod: String, disk: String, created: u64) -> Self {
        Self {
            pod,
            disk,
            mounts: BTreeMap::new(),
            further_log_dirs: Vec::new(),
            chosen_volumes: BTreeMap::new(),
            report: None,
            phase: Phase::Created,
            restarts: 0,
            behind: 0,
            cut_off: 0,
            created,
            uptime: 0,
            was_seen_serving: false,
            failed_replica: None,
            hung_for: 0,
            hung_alone: 0,
            kafka: None,
            file: Settings::new(),
            certificate: Vec::new(),
        }
    }

    /// Its process ends, and its container starts again.
    pub fn crash(&mut self, phase: Phase) {
        (self.phase, self.restarts, self.uptime) = (phase, self.restarts + 1, 0);
        (self.was_seen_serving, self.failed_replica) = (false, None);
        self.chosen_volumes.clear();
    }

    pub fn runs(&self) -> bool {
        self.phase == Phase::Running
    }

    pub fn follows(&self) -> bool {
        self.runs() && self.behind == 0
    }

    pub fn is_broker(&self) -> bool {
        self.kafka.as_ref().is_some_and(|kafka| kafka.broker)
    }
}

fn covers(permit: &str, report: &EmptyReport) -> bool {
    serde_json::from_str::<Permit>(permit).is_ok_and(|permit| report.volumes.0.iter().all(|name| permit.covers(name)))
}

impl Universe {
    pub fn disk_of(&self, node: NodeId) -> Option<&Disk> {
        self.disks.get(&self.machines.get(&node)?.disk)
    }

    pub fn disk_of_mut(&mut self, node: NodeId) -> Option<&mut Disk> {
        self.disks.get_mut(&self.machines.get(&node)?.disk)
    }

    pub fn step_machines(&mut self) {
        self.exit_late();
        self.exit_on_harmful_settings();
        for (id, mut machine) in std::mem::take(&mut self.machines) {
            let pod = self.store.get(Kind::Pod, &machine.pod);
            let is_deleted = pod.is_none_or(is_going);
            let has_full_grace = pod.is_some_and(|pod| pod["metadata"]["deletionGracePeriodSeconds"].is_null());
            machine.uptime += u32::from(machine.runs());
            machine.cut_off = machine.cut_off.saturating_sub(1);
            machine.behind = machine.behind.saturating_sub(machine.runs().into());
            machine.phase = match machine.phase {
                Phase::Stopping(ticks) => Phase::Stopping(ticks.saturating_sub(1)),
                Phase::Hung if is_deleted => Phase::Stopping(if has_full_grace { GRACE_TICKS } else { 2 }),
                _ if is_deleted => Phase::Stopping(self.dice.u32(..5) / 3),
                Phase::Created | Phase::AwaitsPermit | Phase::Failing => self.launch(id, &mut machine),
                Phase::BackingOff(0) => Phase::Starting(2),
                Phase::BackingOff(ticks) => Phase::BackingOff(ticks - 1),
                Phase::Starting(ticks) => Phase::Starting(ticks.saturating_sub(1)),
                phase => phase,
            };
            match machine.phase {
                Phase::Stopping(0) if self.store.get(Kind::Pod, &machine.pod).is_some_and(has_finalizer) => {
                    let now = json!(self.now());
                    self.store.edit(Kind::Pod, &machine.pod, |pod| {
                        if pod["metadata"]["deletionGracePeriodSeconds"] != 0 {
                            json_patch::merge(
                                &mut pod["metadata"],
                                &json!({"deletionGracePeriodSeconds": 0, "deletionTimestamp": now}),
                            );
                        }
                    });
                }
                Phase::Stopping(0) => {
                    self.store.remove(Kind::Pod, &machine.pod);
                    continue;
                }
                Phase::Starting(0) => (machine.phase, machine.behind) = (Phase::Running, self.dice.u32(..6) / 2),
                _ => {}
            }
            self.machines.insert(id, machine);
        }
    }

    fn exit_late(&mut self) {
        let is_due = |machine: &Machine| {
            let image = self.store.get(Kind::Pod, &machine.pod).map(image);
            machine.runs() && machine.uptime + 1 >= PROBATION_TICKS && image == Some(LATE_IMAGE)
        };
        for id in Vec::from_iter(self.machines.iter().filter(|(_, machine)| is_due(machine)).map(|(id, _)| *id)) {
            self.strike(id);
            self.note(format_args!("node {id} exits"));
            // A kubelet backs off from a container's second exit on.
            let next = if self.machines[&id].restarts == 0 { Phase::Starting(3) } else { Phase::BackingOff(2) };
            self.machines.entry(id).and_modify(|machine| machine.crash(next));
        }
    }

    fn file<T: DeserializeOwned>(&self, config: &str, name: &str) -> Option<T> {
        serde_json::from_str(self.store.get(Kind::ConfigMap, config)?["data"][name].as_str()?).ok()
    }

    fn launch(&mut self, id: NodeId, machine: &mut Machine) -> Phase {
        let Some(pod) = self.store.get(Kind::Pod, &machine.pod) else { return Phase::Created };
        if image(pod) == BAD_IMAGE || self.disks.get(&machine.disk).is_some_and(|disk| disk.is_full) {
            return Phase::Failing;
        }
        let fixed = self.file::<NodeSpec>(annotation(pod, "quorate.dev/fixed-config").unwrap_or_default(), file::NODE);
        let set = machine.pod.trim_end_matches(&format!("-{id}"));
        let secret = if self.is_kafka() { format!("{NAME}-node-tls") } else { format!("{set}-node-tls") };
        let certificate = self.store.get(Kind::Secret, &secret).and_then(|secret| {
            pem::parse(
                base64::engine::general_purpose::STANDARD.decode(secret["data"][file::CERTIFICATE].as_str()?).ok()?,
            )
            .ok()
        });
        // The kubelet waits for a volume that it cannot mount.
        let (Some(fixed), Some(live), Some(certificate)) =
            (fixed, self.file::<LiveSpec>(&format!("{set}-live"), file::LIVE), certificate)
        else {
            return Phase::Created;
        };
        machine.certificate = certificate.into_contents();
        if let Server::Kafka(kafka) = fixed.server {
            let sources = [Some(&live.defaults), live.settings.get(&kafka.version), Some(&kafka.settings)];
            machine.file = sources.into_iter().flatten().flat_map(Settings::clone).collect();
            machine.kafka = Some(kafka);
            if machine.is_broker() && self.is_harmed(id, machine.file.get(LIVE_KEY)) {
                return Phase::Failing;
            }
        }
        let leaving: Vec<String> = self.file(&format!("{set}-live"), LEAVING_VOLUMES).unwrap_or_default();
        let Some(inspection) = self.inspect_volumes(machine, &leaving) else { return Phase::Failing };
        let permit = annotation(pod, node_spec::annotation::PERMIT).unwrap_or_default().to_owned();
        machine.report.clone_from(&inspection.report);
        if self.is_kafka() && machine.report.as_ref().is_some_and(|report| !covers(&permit, report)) {
            return Phase::AwaitsPermit;
        }
        if self.disks.get(&machine.disk).is_some_and(|disk| !disk.is_formatted) {
            let Some(disk) = self.format(id, &permit) else {
                return Phase::AwaitsPermit;
            };
            self.note(format_args!("node {id} formats its disk"));
            self.disks.insert(machine.disk.clone(), disk);
        }
        self.take_up_volumes(machine, inspection);
        Phase::Starting(self.slowness + self.dice.u32(..4) / 3)
    }

    fn format(&mut self, id: NodeId, permit: &str) -> Option<Disk> {
        let mut disk = Disk { is_formatted: true, may_vote: true, ..Default::default() };
        let initial_voters: Vec<(NodeId, u128)> = if self.is_kafka() {
            let permit: Permit = serde_json::from_str(permit).ok()?;
            self.brokers.found(&permit);
            let Purpose::Bootstrap(voters) = permit.purpose else {
                return Some(Disk { directory: self.dice.u128(1..), ..disk });
            };
            let directory =
                |text: &str| text.bytes().fold(1, |number: u128, byte| number.rotate_left(5) ^ u128::from(byte));
            voters.iter().map(|voter| (voter.id, directory(&voter.directory_id))).collect()
        } else {
            let permit: node_spec::zookeeper::Permit = serde_json::from_str(permit).ok()?;
            disk.may_vote = permit.bootstraps;
            let id_in = |line: &String| Some((line.strip_prefix("server.")?.split('=').next()?.parse().ok()?, 0));
            permit.voters.iter().filter_map(id_in).collect()
        };
        disk.directory =
            initial_voters.iter().find(|(initial_node, _)| *initial_node == id).map_or(0, |(_, directory)| *directory);
        if self.quorum.voters.is_empty() {
            self.quorum.voters.extend(initial_voters);
        }
        Some(disk)
    }

    pub fn report_pods(&mut self) {
        for (id, machine) in &self.machines {
            let Some(pod) = self.store.get(Kind::Pod, &machine.pod) else { continue };
            let is_ready = match &machine.kafka {
                Some(_) if machine.phase == Phase::Hung => is_ready(pod),
                Some(kafka) => machine.runs() && (!kafka.broker || self.brokers.has_opened(*id, machine)),
                None => {
                    machine.follows() && self.quorum.leader.is_some()
                        || machine.runs() && self.quorum.deceived.contains(id)
                }
            };
            let state = match machine.phase {
                Phase::Created => json!({"waiting": {"reason": "ContainerCreating"}}),
                Phase::Failing | Phase::BackingOff(_) => json!({"waiting": {"reason": "CrashLoopBackOff"}}),
                _ => json!({"running": {}}),
            };
            let main = &pod["spec"]["containers"][0];
            let container = json!({
                "name": main["name"], "state": state, "ready": is_ready, "restartCount": machine.restarts,
                "image": "", "imageID": "", "resources": main["resources"],
            });
            let conditions = json!([{"type": "PodScheduled", "status": "True"}, {"type": "Ready", "status": if is_ready { "True" } else { "False" }}]);
            self.store.set_status(
                Kind::Pod,
                &machine.pod,
                json!({"conditions": conditions, "containerStatuses": [container]}),
            );
        }
    }
}
