//! What a cluster can do once its takeover is finished.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use quorate_e2e::strimzi::NAME;
use quorate_e2e::strimzi::manifests::{LIVE_SETTING, TLS_USER};
use quorate_e2e::strimzi::objects::items;
use quorate_e2e::tls::Session;
use quorate_e2e::{block_on, eventually};
use serde_json::{Value, json};

use crate::takeover_story::Story;

/// The pool of the broker beyond the gap in the ids.
const GAP_POOL: &str = "brk-3";

pub fn it_is_an_ordinary_cluster(story: &Story) -> Result<()> {
    story.stage("a setting changes live, over Strimzi's dynamic one", 90, || {
        story.restarts_once(&[], || story.sets_live(LIVE_SETTING.0, "432000000"))
    })?;
    story.stage("the CAs and their certificates are renewed", 180, || story.restarts_once(&[], || renew(story)))?;
    story.stage("a controller's volume is replaced", 240, || replace_a_controllers_volume(story))?;
    story.stage("a broker joins in the gap", 240, || {
        story.restarts_once(&[], || {
            scale(story, "brk", 3)?;
            has_brokers(story, &[0, 1, 2, 3])
        })
    })?;
    story.stage("the broker beyond the gap hands its partitions over, and leaves", 360, || {
        story.restarts_once(&[], || {
            story.cluster.edit(remove_the_gap_pool)?;
            has_brokers(story, &[0, 1, 2])
        })?;
        story.admits_new_clients()
    })?;
    story.stage("the quorum grows to five, and shrinks to three", 480, || {
        story.restarts_once(&[], || {
            scale(story, "ctl", 5)?;
            has_voters(story, 10..15)?;
            scale(story, "ctl", 3)?;
            has_voters(story, 10..13)
        })
    })
}

impl Story {
    /// Puts a setting into the spec, and waits until every broker runs with it.
    pub fn sets_live(&self, key: &str, value: &str) -> Result<()> {
        self.cluster.change(json!({"config": {key: value}}))?;
        eventually(&format!("every broker has {key}={value}"), || {
            for broker in self.objects().nodes()?.iter().filter(|node| node.is_broker()) {
                let mut connection = self.objects().connect(broker)?;
                let entry = block_on(connection.describe_node_config(broker.id, &[key.to_owned()]))?.remove(key);
                let effective = entry.and_then(|entry| entry.effective);
                ensure!(effective.as_deref() == Some(value), "{} has {effective:?}", broker.name());
            }
            Ok(())
        })?;
        self.cluster.ready()
    }
}

/// The clients that run throughout keep their copy of the cluster CA, and the user's old certificate.
fn renew(story: &Story) -> Result<()> {
    let objects = story.objects();
    let (cluster_ca, clients_ca) = (format!("{NAME}-cluster-ca-cert"), format!("{NAME}-clients-ca-cert"));
    let renewed = [(cluster_ca.as_str(), "ca.crt"), (clients_ca.as_str(), "ca.crt"), (TLS_USER, "user.crt")];
    let stored = || renewed.iter().map(|(secret, key)| objects.secret(secret, key)).collect::<Result<BTreeSet<_>>>();
    let old_ca = objects.secret(&cluster_ca, "ca.crt")?;
    let served = || -> Result<BTreeSet<Vec<u8>>> {
        let mut certificates = BTreeSet::new();
        for broker in objects.nodes()?.iter().filter(|node| node.is_broker()) {
            let session = Session::open(&broker.host(), 9093, &old_ca)?;
            certificates.insert(session.certificate().context("no certificate")?.to_vec());
        }
        Ok(certificates)
    };
    let (stored_earlier, served_earlier) = (stored()?, served()?);

    // The fixture's certificates have 165 days left. Those of Quorate's listeners have more than the new validity.
    let adopted = json!({"clusterCa": {"renewalDays": 180}, "clientsCa": {"renewalDays": 180}});
    story.cluster.change(json!({"certificates": {"validity": "200d", "renewBefore": "170d", "adopted": adopted}}))?;
    eventually("both CAs, the user and the brokers have new certificates", || {
        let left = stored()?.intersection(&stored_earlier).count();
        ensure!(left == 0, "{left} of {renewed:?} are the old ones");
        ensure!(served()?.is_disjoint(&served_earlier), "a broker serves its old one");
        Ok(())
    })?;
    story.cluster.ready()?;
    story.admits_new_clients()
}

fn replace_a_controllers_volume(story: &Story) -> Result<()> {
    let (id, pod) = (11, "shop-ctl-11");
    let directory = || -> Result<String> {
        let voters = block_on(story.objects().broker()?.describe_quorum())?.voters;
        Ok(voters.iter().find(|voter| voter.id == id).context("it has no vote")?.directory.to_string())
    };
    let (old_volume, old_directory) = (story.cluster.named_volume("data-0", pod)?, directory()?);
    let before = story.cluster.processes()?;
    story.cluster.annotate(&format!("pod/{pod}"), "quorate.dev/replace=true")?;
    eventually("it votes with a new directory", || {
        ensure!(directory()? != old_directory, "it has the old one");
        Ok(())
    })?;
    story.cluster.has_restarted(&before, &[pod])?;
    ensure!(story.cluster.named_volume("data-0", pod)? != old_volume, "it kept its volume");
    let meta = story.cluster.files_on("data-0", pod)?.read("kafka-log11/meta.properties")?;
    ensure!(meta.contains("node.id=11"), "{meta}");
    has_voters(story, 10..13)
}

fn scale(story: &Story, pool: &str, replicas: i32) -> Result<()> {
    let pools = json!(story.cluster.get()?.spec.pools);
    let index = items(&pools).iter().position(|it| it["name"] == pool).with_context(|| format!("no pool {pool}"))?;
    story.cluster.change_pool(index, json!({"replicas": replicas}))
}

/// Its broker's node ports go with it.
fn remove_the_gap_pool(cluster: &mut Value) {
    if let Some(pools) = cluster["spec"]["pools"].as_array_mut() {
        pools.retain(|pool| pool["name"] != GAP_POOL);
    }
    for listener in cluster["spec"]["listeners"].as_array_mut().into_iter().flatten() {
        if let Some(overrides) = listener.pointer_mut("/expose/brokers/overrides").and_then(Value::as_array_mut) {
            overrides.retain(|entry| entry["id"] != 3);
        }
    }
}

fn has_brokers(story: &Story, ids: &[i32]) -> Result<()> {
    eventually(&format!("the brokers are {ids:?}"), || {
        let brokers = block_on(story.objects().broker()?.describe_placement())?.brokers;
        ensure!(brokers.iter().map(|broker| &broker.id).eq(ids), "they are {brokers:?}");
        story.objects().all_in_sync(ids)
    })?;
    story.cluster.ready()
}

fn has_voters(story: &Story, ids: impl IntoIterator<Item = i32>) -> Result<()> {
    let ids = BTreeSet::from_iter(ids);
    eventually(&format!("the voters are {ids:?}"), || {
        let voters = block_on(story.objects().broker()?.describe_quorum())?.voters;
        ensure!(BTreeSet::from_iter(voters.iter().map(|voter| voter.id)) == ids, "they are {voters:?}");
        Ok(())
    })?;
    story.cluster.ready()
}
