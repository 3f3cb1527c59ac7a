//! Stands in for Strimzi's reconcile of a `Kafka`. It cannot change a running node's settings, or scale a pool.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::certificates::{self, Ca};
use super::model::{Model, Node};
use super::objects::{Kind, Objects, annotation, has_condition, name, text};
use super::workloads::{self, REVISION};
use super::{NAME, network, settings};

pub const PAUSE: &str = "strimzi.io/pause-reconciliation";

pub(super) struct ClusterOperator {
    objects: Objects,
    /// The uids and generations for which the children have been written.
    written_for: Option<Value>,
    has_entity_operator: bool,
}

impl ClusterOperator {
    pub fn new(objects: Objects) -> Self {
        Self { objects, written_for: None, has_entity_operator: false }
    }

    /// It has no periodic resync, so a cluster that is Ready stays as it is until its spec changes or it is unpaused.
    pub fn reconcile(&mut self) -> Result<()> {
        let Some(kafka) = self.objects.find(Kind::KAFKA, NAME)? else { return Ok(()) };
        let model = Model::read(&self.objects, kafka)?;
        if annotation(&model.kafka, PAUSE) == "true" {
            self.written_for = None;
            return self.objects.set_status(Kind::KAFKA, &model.kafka, model.bare_status("ReconciliationPaused"));
        }
        if let Err(error) = self.write_once(&model) {
            self.objects.set_status(Kind::KAFKA, &model.kafka, model.bare_status("NotReady"))?;
            return Err(error);
        }
        let is_current = model.kafka["status"]["observedGeneration"] == model.kafka["metadata"]["generation"];
        if is_current && has_condition(&model.kafka, "Ready") { Ok(()) } else { self.roll(&model) }
    }

    fn write_once(&mut self, model: &Model) -> Result<()> {
        let resources = model.pools.iter().map(|pool| &pool.resource).chain([&model.kafka]);
        let wanted: Value = resources.map(|it| json!([it["metadata"]["uid"], it["metadata"]["generation"]])).collect();
        if self.written_for.as_ref() != Some(&wanted) {
            self.write_children(model)?;
            (self.written_for, self.has_entity_operator) = (Some(wanted), false);
        }
        // Strimzi does this only after its roll. Here it comes first, so that every unpausing tries to start it.
        if model.kafka["spec"]["entityOperator"].is_object() && !self.has_entity_operator {
            let written = self.objects.overwrite(Kind::DEPLOYMENT, workloads::entity_operator(model));
            written.context("cannot write the entity operator")?;
            self.has_entity_operator = true;
        }
        Ok(())
    }

    fn write_children(&self, model: &Model) -> Result<()> {
        let objects = &self.objects;
        ensure!(!model.pools.is_empty(), "the Kafka has no pools");
        certificates::write_cas(objects, model)?;
        objects.overwrite(Kind::POLICY, network::policy(model))?;
        for node in model.nodes() {
            for volume in &node.pool.volumes {
                objects.overwrite(Kind::PVC, workloads::claim(node, volume))?;
            }
        }
        for (kind, object) in workloads::shared(model) {
            objects.overwrite(kind, object)?;
        }
        for pool in &model.pools {
            objects.set_status(Kind::POOL, &pool.resource, model.pool_status(pool))?;
        }

        let services = self.write_exactly(Kind::SERVICE, network::services(model))?;
        for route in network::routes(model) {
            objects.overwrite(Kind::TLS_ROUTE, route)?;
        }
        certificates::write_nodes(objects, model, &services)?;
        self.prune(Kind::SECRET, &Vec::from_iter(model.nodes().map(Node::pod)))?;
        let config_maps = model.nodes().map(|node| settings::config_map(model, &services, node));
        self.write_exactly(Kind::CONFIG_MAP, config_maps.collect::<Result<_>>()?)?;

        let zones = workloads::zones()?;
        for pool in &model.pools {
            objects.overwrite(Kind::POD_SET, workloads::pod_set(model, pool, &zones))?;
        }
        Ok(())
    }

    /// Returns them as they are stored.
    fn write_exactly(&self, kind: Kind, wanted: Vec<Value>) -> Result<Vec<Value>> {
        self.prune(kind, &Vec::from_iter(wanted.iter().map(|object| name(object).to_owned())))?;
        wanted.into_iter().map(|object| self.objects.overwrite(kind, object)).collect()
    }

    /// Strimzi deletes whatever has its nodes' labels and is not wanted, whoever made it.
    fn prune(&self, kind: Kind, wanted: &[String]) -> Result<()> {
        let selector = format!("strimzi.io/cluster={NAME},strimzi.io/kind=Kafka,strimzi.io/name={NAME}-kafka");
        let found = self.objects.list(kind, &selector)?;
        let mut unwanted = found.iter().filter(|object| wanted.iter().all(|wanted| wanted != name(object)));
        unwanted.try_for_each(|object| self.objects.delete(kind, object))
    }

    /// Restarts one pod that it has not made, or reports Ready if there is none.
    fn roll(&self, model: &Model) -> Result<()> {
        let objects = &self.objects;
        let pods = model.nodes().map(|node| objects.get(Kind::POD, &node.pod())).collect::<Result<Vec<_>>>()?;
        objects.all_in_sync(&Vec::from_iter(model.nodes().map(|node| node.id)))?;
        if let Some(foreign) = pods.iter().find(|pod| annotation(pod, REVISION).is_empty()) {
            return objects.delete(Kind::POD, foreign);
        }
        let node_address = text(&pods.first().context("no pods")?["status"]["hostIP"]);
        let (services, ca) = (objects.list(Kind::SERVICE, "")?, Ca::Cluster.certificate(objects)?);
        let listeners = network::statuses(model, &services, node_address, &ca)?;
        objects.set_status(Kind::KAFKA, &model.kafka, model.ready_status(listeners))
    }
}
