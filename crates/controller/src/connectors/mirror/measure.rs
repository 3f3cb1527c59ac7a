//! Measures a mirror's lag, and finds the groups that read its topics.
//!
//! The operator asks only clusters that it runs. It never connects to an address that a resource gives it.

use std::collections::BTreeSet;

use quorate_api::mirror_keys::SYNCS_OFFSETS;
use quorate_api::{KafkaMirrorSpec, Tenant};
use quorate_clients::connect::Worker;
use serde_json::Value;

use crate::connectors::connect::Connect;
use crate::connectors::mirror::lag::{self, Offsets};
use crate::connectors::mirror::names::{self, CHECKPOINT_CONNECTOR, Names, SOURCE_CONNECTOR};
use crate::connectors::mirror::observe::{IsTaken, observe};
use crate::connectors::mirror::selection::Filter;
use crate::dependents::cluster::{Cluster, NamedCluster};
use crate::metrics::mirror_figures::MirrorProgress;
use crate::objects::owner::Owner;
use crate::options::Options;
use crate::ports::connect::ConnectReads;
use crate::reader::Reader;

pub struct Measurer<'a> {
    pub io: &'a Reader,
    pub options: &'a Options,
    pub connect: &'a Connect,
    /// `None` while no worker answers, or has the mirror's connectors.
    pub worker: Option<&'a Worker>,
    pub mirror: &'a Owner,
    pub spec: &'a KafkaMirrorSpec,
    pub names: &'a Names,
    pub topics: Filter,
}

pub struct Measured {
    /// `None` if it is not known which there are.
    pub groups: Option<BTreeSet<String>>,
    /// `None` for an external source. The error says why it is not known.
    pub progress: Option<Result<MirrorProgress, String>>,
}

impl Measurer<'_> {
    pub async fn measure(&self) -> Measured {
        let Some((namespace, name)) = self.spec.source.cluster_in(&self.mirror.namespace) else {
            return Measured { groups: self.checkpointed_groups().await, progress: None };
        };
        // Before the source's end offsets, which then cannot be behind them.
        let stored = self.stored_offsets(SOURCE_CONNECTOR).await;
        match self.source(namespace, name).await {
            Ok(source) => Measured {
                groups: Some(source.groups.keys().cloned().collect()),
                progress: Some(self.progress(&source, stored).await),
            },
            Err(why) => Measured { groups: None, progress: Some(Err(format!("the source: {why}"))) },
        }
    }

    /// On an external source, MirrorMaker finds the groups by itself. They need ACLs only on a `KafkaCluster`.
    async fn checkpointed_groups(&self) -> Option<BTreeSet<String>> {
        if self.spec.groups.is_some() || self.connect.spec.access.cluster.is_none() {
            return Some(BTreeSet::new());
        }
        let mut groups = lag::checkpointed_groups(&self.stored_offsets(CHECKPOINT_CONNECTOR).await.ok()?);
        // Connect keeps the offsets of a group that has been excluded since.
        if let Some(matcher) = Filter::of_groups(self.spec).matcher() {
            groups.retain(|group| matcher.takes(group));
        }
        Some(groups)
    }

    async fn stored_offsets(&self, class: &str) -> Result<Value, String> {
        let worker = self.worker.ok_or("the mirror's connectors do not run")?;
        let connector = names::connector(self.mirror, self.spec, class);
        self.io.http.connector_offsets(worker, &connector).await.map_err(|error| format!("the workers: {error}"))
    }

    async fn cluster(&self, namespace: &str, name: &str, user: &Owner) -> Result<Cluster, String> {
        let named = NamedCluster::read(self.io, self.options, namespace, name).await.map_err(|it| it.to_string())?;
        let cluster = named.cluster.filter(|cluster| cluster.accepts(&user.namespace));
        cluster.ok_or_else(|| format!("there is no KafkaCluster {namespace}/{name} that allows {}", user.namespace))
    }

    /// The operator may read everything, so it keeps to what the mirror's own user could see.
    async fn source(&self, namespace: &str, name: &str) -> Result<Offsets, String> {
        let cluster = self.cluster(namespace, name, self.mirror).await?;
        let tenant = cluster.tenant(&self.mirror.namespace);
        let matchers = self.topics.matcher().zip(Filter::of_groups(self.spec).matcher());
        let (topics, groups) = matchers.ok_or("a pattern is refused")?;
        let is_topic =
            |topic: &str| topics.takes(topic) && !self.names.is_never_copied(topic) && may_read(tenant, topic);
        let is_group = |group: &str| groups.takes(group) && tenant.is_none_or(|tenant| tenant.owns(group));
        let is_group: IsTaken = &is_group;
        let observed = observe(self.io, &cluster, &is_topic, self.spec.has_groups().then_some(is_group));
        observed.await.map_err(|error| error.to_string())
    }

    async fn progress(&self, source: &Offsets, stored: Result<Value, String>) -> Result<MirrorProgress, String> {
        let positions = lag::positions(&stored?, &self.names.source_alias);
        let target = self.target(source).await.map_err(|why| format!("the target: {why}"))?;
        Ok(lag::progress(self.names, source, &positions, target.as_ref()))
    }

    async fn target(&self, source: &Offsets) -> Result<Option<Offsets>, String> {
        let syncs_offsets = self.spec.has_groups() && self.spec.flag(SYNCS_OFFSETS) != Some(false);
        let home = self.connect.spec.access.cluster_in(&self.connect.owner.namespace);
        let Some((namespace, name)) = home.filter(|_| syncs_offsets) else { return Ok(None) };
        let cluster = self.cluster(namespace, name, &self.connect.owner).await?;
        let copies = BTreeSet::from_iter(source.logs.keys().map(|(topic, _)| self.names.on_target(topic)));
        let is_copy = |topic: &str| copies.contains(topic);
        let is_group = |group: &str| source.groups.contains_key(group);
        observe(self.io, &cluster, &is_copy, Some(&is_group)).await.map(Some).map_err(|error| error.to_string())
    }
}

fn may_read(tenant: Option<&Tenant>, topic: &str) -> bool {
    tenant.is_none_or(|tenant| tenant.owns(topic) || tenant.may_read(topic))
}
