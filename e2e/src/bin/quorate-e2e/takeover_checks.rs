//! The command `takeover`, and what must hold after each of its forms.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use quorate_e2e::login::delivers;
use quorate_e2e::plugin::{self, Running};
use quorate_e2e::strimzi::manifests::{SCRAM_USER, TLS_USER};
use quorate_e2e::strimzi::objects::{Kind, annotation, has_condition, is_going, items, name, text};
use quorate_e2e::strimzi::{FINALIZER, NAME};
use quorate_e2e::{TOPIC, block_on, eventually};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::takeover_story::Story;

/// The plugin's exit code for a refusal.
pub const REFUSED: i32 = 3;

/// Facts by what they are about.
pub type Facts = BTreeMap<String, String>;

impl Story {
    pub fn command(&self, flags: &[&str]) -> Result<Running> {
        Running::start(&[&["takeover", NAME, "-n", self.cluster.namespace.as_str()], flags].concat())
    }

    /// The KafkaCluster that a dry run proposes, for `-f`. It has no probation, which would take minutes for each pool.
    pub fn proposal(&self) -> Result<NamedTempFile> {
        let namespace = self.cluster.namespace.as_str();
        let answer = plugin::ask(&["takeover", NAME, "-n", namespace, "--dry-run", "-o", "json"], "")?;
        ensure!(answer.exit == 0, "the dry run exits with {}: {}", answer.exit, answer.complaints);
        let list: Value = serde_json::from_str(&answer.output)?;
        let mut cluster = items(&list["items"]).first().context("the dry run proposes nothing")?.clone();
        cluster["spec"]["restarts"]["probation"] = json!("0s");
        let file = NamedTempFile::with_suffix(".json")?;
        std::fs::write(file.path(), cluster.to_string())?;
        Ok(file)
    }

    /// Fails if `work` writes to anything in the namespace but a ChangePreview.
    pub fn changes_nothing(&self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        let versions = || -> Result<BTreeSet<String>> {
            let mut versions = BTreeSet::new();
            for kind in Kind::BUILT_IN.into_iter().chain(Kind::STRIMZIS).chain(Kind::QUORATES) {
                let version = |it: &Value| format!("{} {} {}", kind.1, name(it), it["metadata"]["resourceVersion"]);
                versions.extend(self.objects().list(kind, "")?.iter().map(version));
            }
            Ok(versions)
        };
        let before = versions()?;
        work()?;
        let after = versions()?;
        ensure!(before == after, "these changed: {:?}", Vec::from_iter(before.symmetric_difference(&after)));
        Ok(())
    }

    /// Fails unless `work` gives each of these nodes one new pod, and starts no other server again.
    pub fn restarts_once(&self, ids: &[i32], work: impl FnOnce() -> Result<()>) -> Result<()> {
        let mut expected = self.strimzi.starts()?;
        work()?;
        for id in ids {
            expected.entry(*id).or_default().0 += 1;
        }
        let mut found = self.strimzi.starts()?;
        found.retain(|id, _| expected.contains_key(id));
        ensure!(found == expected, "the nodes' pods and crashes are {found:?}, not {expected:?}");
        Ok(())
    }

    /// What no step may replace, change or delete.
    pub fn belongings(&self) -> Result<Facts> {
        let (objects, mut facts) = (self.objects(), Facts::new());
        for claim in objects.list(Kind::PVC, "")?.iter().filter(|claim| !is_going(claim)) {
            facts.insert(format!("the PVC {}", name(claim)), claim["metadata"]["uid"].to_string());
        }
        for service in objects.list(Kind::SERVICE, "")? {
            let node_ports =
                Vec::from_iter(items(&service["spec"]["ports"]).iter().filter_map(|it| it.get("nodePort")));
            let identity = json!([service["metadata"]["uid"], service["spec"]["type"], node_ports]);
            facts.insert(format!("the Service {}", name(&service)), identity.to_string());
        }
        let cas = ["cluster-ca", "cluster-ca-cert", "clients-ca", "clients-ca-cert"].map(|ca| format!("{NAME}-{ca}"));
        for secret in cas.iter().map(String::as_str).chain([SCRAM_USER, TLS_USER]) {
            for (key, value) in objects.get(Kind::SECRET, secret)?["data"].as_object().into_iter().flatten() {
                // A store's bytes change whenever it is written.
                let content = if key.ends_with(".p12") { String::new() } else { value.to_string() };
                facts.insert(format!("{key} in the Secret {secret}"), content);
            }
        }

        let mut kafka = objects.broker()?;
        for topic in block_on(kafka.list_topics())? {
            facts.insert(format!("the topic {}", topic.name), topic.id.to_string());
        }
        for broker in block_on(kafka.describe_placement())?.brokers {
            facts.insert(format!("the rack of broker {}", broker.id), broker.rack.unwrap_or_default());
        }
        for principal in [format!("User:{SCRAM_USER}"), format!("User:CN={TLS_USER}")] {
            let acls = block_on(kafka.describe_acls(Some(principal.as_str())))?;
            facts.insert(format!("the ACLs of {principal}"), format!("{acls:?}"));
        }
        for (user, quotas) in block_on(kafka.describe_quotas())? {
            facts.insert(format!("the quotas of {user}"), format!("{quotas:?}"));
        }
        Ok(facts)
    }

    /// Also tries a new client of each listener, with what the Secrets hold now.
    pub fn still_has(&self, belongings: &Facts) -> Result<()> {
        let now = eventually("Kafka answers", || self.belongings())?;
        let changed = belongings.iter().filter(|(what, was)| now.get(*what) != Some(*was));
        let changed = Vec::from_iter(changed.map(|(what, _)| what));
        ensure!(changed.is_empty(), "these have changed or gone: {changed:#?}");
        self.admits_new_clients()
    }

    pub fn admits_new_clients(&self) -> Result<()> {
        self.clients()?.endpoints.iter().try_for_each(|endpoint| {
            let delivered = delivers(&endpoint.config(self.objects())?, TOPIC, "new");
            delivered.with_context(|| format!("a new client of the listener {}", endpoint.listener))
        })
    }

    /// Waits for Ready, and then expects this phase and kind of quorum.
    pub fn is_quorates(&self, phase: &str, quorum: &str) -> Result<()> {
        let objects = self.objects();
        self.cluster.ready()?;
        let status = &objects.get(Kind::QUORATE_CLUSTER, NAME)?["status"]["takeover"];
        ensure!(status["phase"] == phase && status["quorum"] == quorum, "the takeover is at {status}");
        // Kafka has no directory ids for the voters of a static quorum.
        let voters = block_on(objects.broker()?.describe_quorum())?.voters;
        ensure!(voters.iter().all(|voter| voter.directory.is_nil() == (quorum == "Static")), "{voters:?}");
        ensure!(objects.list(Kind::POD_SET, "")?.is_empty(), "a StrimziPodSet is left");
        for node in objects.nodes()? {
            ensure!(!annotation(&node.pod, "quorate.dev/revision").is_empty(), "{} is Strimzi's", node.name());
        }
        for kind in [Kind::QUORATE_TOPIC, Kind::QUORATE_USER] {
            ensure!(objects.list(kind, "")?.len() >= 2, "Quorate lacks a {}", kind.1);
        }
        self.has_ready_topics_and_users()?;
        self.keeps_its_volumes_from_strimzi()
    }

    pub fn has_ready_topics_and_users(&self) -> Result<()> {
        eventually("Quorate's topics and users are Ready", || {
            for kind in [Kind::QUORATE_TOPIC, Kind::QUORATE_USER] {
                for it in self.objects().list(kind, "")? {
                    let is_current = it["status"]["observedGeneration"] == it["metadata"]["generation"];
                    ensure!(is_current && has_condition(&it, "Ready"), "{} has {}", name(&it), it["status"]);
                }
            }
            Ok(())
        })
    }

    /// Fails if deleting one of Strimzi's resources would delete a PVC.
    pub fn keeps_its_volumes_from_strimzi(&self) -> Result<()> {
        for claim in self.objects().list(Kind::PVC, "")? {
            let owners = &claim["metadata"]["ownerReferences"];
            let is_strimzis = items(owners).iter().any(|owner| text(&owner["apiVersion"]).contains("strimzi.io"));
            ensure!(!is_strimzis, "the PVC {} belongs to {owners}", name(&claim));
        }
        Ok(())
    }

    /// Strimzi runs all of it, and nothing of Quorate's is left in the namespace.
    pub fn is_strimzis(&self) -> Result<()> {
        let objects = self.objects();
        self.strimzi.ready()?;
        for node in objects.nodes()? {
            ensure!(node.controlled_by() == "StrimziPodSet", "{} belongs to {:?}", node.name(), node.controlled_by());
        }
        eventually("Strimzi manages its topics again", || {
            for topic in objects.list(Kind::TOPIC, "")? {
                ensure!(topic["metadata"]["finalizers"] == json!([FINALIZER]), "{} has no finalizer", name(&topic));
            }
            Ok(())
        })?;
        eventually("nothing of Quorate's is left", || {
            for kind in Kind::BUILT_IN.into_iter().chain(Kind::STRIMZIS).chain(Kind::QUORATES) {
                for object in objects.list(kind, "")? {
                    let marks = json!([kind.0, object["metadata"]["labels"], object["metadata"]["annotations"]]);
                    ensure!(
                        !marks.to_string().contains("\"quorate.dev/"),
                        "the {} {} has {marks}",
                        kind.1,
                        name(&object)
                    );
                }
            }
            Ok(())
        })
    }

    pub fn has_nothing_of_strimzis(&self) -> Result<()> {
        eventually("Strimzi's resources have gone", || {
            for kind in Kind::STRIMZIS {
                ensure!(self.objects().list(kind, "")?.is_empty(), "a {} is left", kind.1);
            }
            for (kind, left) in [
                (Kind::PDB, format!("{NAME}-kafka")),
                (Kind::POLICY, format!("{NAME}-network-policy-kafka")),
                (Kind::SECRET, format!("{NAME}.takeover")),
            ] {
                ensure!(self.objects().find(kind, &left)?.is_none(), "the {} {left} is left", kind.1);
            }
            let lock = self.objects().get(Kind::SECRET, &format!("{NAME}-cluster-operator-certs"))?;
            ensure!(lock["data"].is_null(), "the certificate of Strimzi's operator is left");
            Ok(())
        })
    }

    /// Applies Strimzi's manifests as they are in Git, and waits until both operators have reacted.
    pub fn gitops_wakes_strimzi(&self) -> Result<()> {
        self.strimzi.sync()?;
        eventually("Strimzi has failed at its first step", || {
            let complaints = self.strimzi.complaints().join("\n");
            ensure!(complaints.contains("cannot read the generation"), "{complaints}");
            Ok(())
        })?;
        self.cluster.condition("Stalled")?;
        let message = self.cluster.blocker("StrimziActive")?;
        ensure!(message.contains("kubectl quorate takeover"), "{message}");
        ensure!(self.objects().list(Kind::POD_SET, "")?.is_empty(), "Strimzi has made its pod sets");
        self.keeps_its_volumes_from_strimzi()
    }
}
