//! The first step, and all of a dry run: what a takeover would do, and every reason to refuse it.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use quorate_api::{Effect, KafkaClusterSpec};
use serde_json::{Value, json};

use super::cluster::{self, spec_of};
use super::object::{Object, manifest_of};
use super::record::{self, Record, Stage};
use super::scope::Scope;
use super::strimzi::{Strimzi, kafka_container};
use super::{ciphers, connect, conversion, freeze, kinds, likeness, progress, readiness, rights, settings};
use crate::Exit;
use crate::manifests::Manifest;
use crate::output::{Format, Page, counted};
use crate::plan::{asking, questions, words};

const ANSWER_TIMEOUT: Duration = Duration::from_secs(60);
/// How long a new NetworkPolicy may take to be enforced.
const POLICY_DELAY: Duration = Duration::from_secs(30);
const BETWEEN_QUESTIONS: Duration = Duration::from_secs(3);
const GAP_CURE: &str = "change those fields under Strimzi, or pass a KafkaCluster of your own with -f";

pub struct Choices {
    pub image: Option<String>,
    /// In place of the converted one.
    pub cluster: Option<Value>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    DryRun,
    /// May add a NetworkPolicy, so that the operator can ask Kafka.
    Real,
}

#[derive(Default)]
pub struct Checked {
    /// `None` if there is no `KafkaCluster` to be made.
    pub record: Option<Record>,
    pub refusals: Vec<String>,
    notes: BTreeSet<String>,
    differences: Vec<String>,
    /// The operator's answer on the `KafkaCluster`.
    effect: Option<Effect>,
}

pub async fn dry_run(scope: &Scope, choices: &Choices, format: Option<Format>) -> Result<Exit> {
    let checked = match Record::load(scope).await? {
        Some(record) if has_begun(scope, &record).await? => {
            let note = format!("a takeover has begun, with these resources: see kubectl quorate status {}", scope.name);
            Checked { record: Some(record), notes: [note].into(), ..Default::default() }
        }
        _ => check(scope, choices, Mode::DryRun).await?,
    };
    let manifests = checked.record.as_ref().map(Record::manifests).unwrap_or_default();
    format.unwrap_or(Format::Yaml).print_manifests(&manifests)?;
    let report = checked.report()?;
    match format {
        Some(_) => eprint!("{report}"),
        None => std::io::Write::write_all(&mut std::io::stdout(), report.as_bytes())?,
    }
    Ok(if checked.refusals.is_empty() { Exit::Fine } else { Exit::Refused })
}

/// Until the `Kafka` is paused nothing has changed, and the cluster is checked afresh.
pub async fn has_begun(scope: &Scope, record: &Record) -> Result<bool> {
    if record.stage > Stage::Saved || record.revert.is_some() {
        return Ok(true);
    }
    let is_paused = scope.kafka().await?.is_none_or(|kafka| kafka.has_flag(super::strimzi::PAUSE));
    Ok(is_paused || freeze::has_placeholder(scope).await?)
}

pub async fn check(scope: &Scope, choices: &Choices, mode: Mode) -> Result<Checked> {
    let (name, namespace) = (&scope.name, &scope.namespace);
    let kafka = scope.kafka().await?;
    let kafka = kafka.with_context(|| format!("Strimzi has no Kafka {name} in {namespace}: check the name, and -n"))?;
    let mut checked = Checked { refusals: rights::refusals(scope, &kafka).await?, ..Default::default() };
    if !checked.refusals.is_empty() {
        return Ok(checked);
    }
    let strimzi = Strimzi::read(scope, kafka).await?;
    checked.refusals = readiness::fundamental(&strimzi);
    if !checked.refusals.is_empty() {
        return Ok(checked);
    }
    checked.refusals = readiness::refusals(&strimzi);
    checked.notes.extend(connect::notes(scope, &strimzi.kafka).await);
    let Some(record) = checked.convert(&strimzi, choices) else { return Ok(checked) };
    let spec = spec_of(&record.cluster)?;
    if checked.refusals.is_empty() {
        checked.refusals = likeness::refusals(&spec, &strimzi);
    }
    checked.refusals.extend(ciphers::refusals(&spec));
    checked.notes.extend(ciphers::notes(&spec));
    checked.refusals.extend(record.refusal()?);
    checked.refusals.extend(taken_names(scope, &record, &spec).await?);
    checked.refusals.extend(freeze::refusal(scope, &record.cluster).await);

    let mode = if checked.refusals.is_empty() { mode } else { Mode::DryRun };
    if let Some(policy) = strimzi.network_policy.as_ref().filter(|_| mode == Mode::Real) {
        scope.create(kinds::NETWORK_POLICY, &operators_policy(scope, policy)).await?;
    }
    checked.preview(scope, &record, mode).await?;
    if let Some(preview) = checked.effect.as_ref().and_then(|effect| effect.takeover.as_ref()) {
        checked.differences = settings::differences(&strimzi, &spec, preview);
    }
    checked.notes.insert(later_restarts(&strimzi, &spec));
    checked.record = Some(record);
    Ok(checked)
}

/// Lets the operator reach the ports between the nodes, which still ask for a certificate from the cluster's CA. It
/// selects the pods that Strimzi's policy has isolated already, so it shuts nobody out.
fn operators_policy(scope: &Scope, strimzis: &Value) -> Value {
    let operator =
        json!({"namespaceSelector": {}, "podSelector": {"matchLabels": {"app.kubernetes.io/name": "quorate"}}});
    let spec = json!({
        "podSelector": strimzis["spec"]["podSelector"],
        "policyTypes": ["Ingress"],
        "ingress": [{"from": [operator], "ports": [{"port": 9090}, {"port": 9091}]}],
    });
    json!({"kind": "NetworkPolicy", "metadata": record::own_metadata(scope, &record::own_name(scope)), "spec": spec})
}

pub async fn remove_policy(scope: &Scope) -> Result<()> {
    scope.delete_named(kinds::NETWORK_POLICY, &record::own_name(scope)).await
}

/// The operator's preview covers the names of its other objects.
async fn taken_names(scope: &Scope, record: &Record, spec: &KafkaClusterSpec) -> Result<Vec<String>> {
    let mut taken = Vec::from_iter(scope.cluster().await?);
    for pool in &spec.pools {
        taken.extend(scope.objects(kinds::STATEFUL_SET).get(&format!("{}-{}", scope.name, pool.name)).await?);
    }
    taken.extend(scope.objects(kinds::CONFIG_MAP).get(&super::leftovers::principals_name(scope)).await?);

    let (watched, wanted) = (record.watched(), BTreeSet::from_iter(record.converted().map(cluster::key_of)));
    for (kind, namespace) in [(kinds::TOPIC, &watched.topics), (kinds::USER, &watched.users)] {
        let mut found = scope.objects_in(kind, Some(namespace.as_str())).list("").await?;
        found.retain(|it| wanted.contains(&cluster::key_of(it)) && !cluster::belongs_to(scope, it));
        taken.extend(found);
    }
    let cure = "if nothing uses it, delete it, and keep it out of Git until the takeover has created it";
    Ok(taken
        .iter()
        .map(|it| format!("{} exists, and the takeover needs its name: {cure}", cluster::key_of(it)))
        .collect())
}

fn later_restarts(strimzi: &Strimzi, spec: &KafkaClusterSpec) -> String {
    let mut running = strimzi.pods.iter().filter_map(|pod| kafka_container(pod)["image"].as_str());
    if running.any(|image| spec.image.as_deref() == Some(image)) {
        return "no further restart follows. The nodes keep their image and CAs: another spec.image later costs one \
                rolling restart, and quorate.dev/replace-ca after --finish costs two"
            .into();
    }
    "no further restart follows. The nodes get the new image, which must have every class that their settings name, \
     and keep their CAs: quorate.dev/replace-ca after --finish costs two rolling restarts"
        .into()
}

impl Checked {
    fn convert(&mut self, strimzi: &Strimzi, choices: &Choices) -> Option<Record> {
        let (dependents, findings) = conversion::dependents(&strimzi.kafka, &strimzi.topics, &strimzi.users);
        self.notes.extend(findings.notes);
        self.refusals.extend(findings.refusals);

        let (converted, findings) = conversion::cluster(strimzi);
        self.notes.extend(findings.notes);
        if choices.cluster.is_some() {
            self.notes.extend(findings.refusals.iter().map(|gap| format!("left to your KafkaCluster: {gap}")));
        } else if !findings.refusals.is_empty() {
            self.refusals.extend(findings.refusals);
            self.refusals.push(format!("for what is not carried over, {GAP_CURE}"));
        }
        let mut cluster = choices.cluster.as_ref().map(manifest_of).or(converted)?;

        let (name, namespace) = (strimzi.kafka.name(), strimzi.kafka.namespace());
        if cluster.name() != name || ![namespace, ""].contains(&cluster.namespace()) {
            self.refusals
                .push(format!("the KafkaCluster must be {namespace}/{name}, like the Kafka: correct its metadata"));
            return None;
        }
        cluster["metadata"]["namespace"] = namespace.into();
        if let Some(image) = &choices.image {
            cluster["spec"]["image"] = image.as_str().into();
        }
        Some(Record::new(strimzi, cluster, dependents))
    }

    async fn preview(&mut self, scope: &Scope, record: &Record, mode: Mode) -> Result<()> {
        let unobserved = |effect: &Effect| effect.takeover.as_ref().and_then(|preview| preview.unobserved.clone());
        let start = Instant::now();
        let mut effects = loop {
            let effects = match ask(scope, record).await {
                Ok(effects) => effects,
                Err(error) => {
                    self.refusals.push(format!("{error:#}"));
                    return Ok(());
                }
            };
            let why = effects.iter().find_map(unobserved);
            match why.filter(|_| mode == Mode::Real && start.elapsed() < POLICY_DELAY) {
                Some(why) => progress::say(&format!("asking again, as the operator has not reached Kafka: {why}"))?,
                None => break effects,
            }
            tokio::time::sleep(BETWEEN_QUESTIONS).await;
        };
        let is_of_cluster = |effect: &Effect| effect.kind == kinds::CLUSTER.name;
        // Topics and users are not previewed against a cluster that is refused.
        if effects.iter().any(|effect| is_of_cluster(effect) && !effect.refusals.is_empty()) {
            effects.retain(is_of_cluster);
        }
        for effect in &mut effects {
            let (title, refusals) = (words::title(effect), std::mem::take(&mut effect.refusals));
            self.refusals.extend(refusals.iter().map(|refusal| format!("{title}: {}", refusal.message)));
        }
        self.effect = effects.into_iter().find(is_of_cluster);
        if self.refusals.is_empty() && self.effect.as_ref().is_none_or(|effect| effect.takeover.is_none()) {
            self.refusals.push(asking::OUTDATED.to_owned());
        }
        match (self.effect.as_ref().and_then(unobserved), mode) {
            (None, _) => {}
            (Some(why), Mode::Real) => self.refusals.push(format!(
                "the operator cannot reach Kafka ({why}): let its pod reach the nodes' ports 9090 and 9091"
            )),
            (Some(why), Mode::DryRun) => drop(self.notes.insert(format!(
                "NOT CHECKED: the ISRs, the quorum, the dynamic settings and the waves, as the operator cannot reach \
                 Kafka ({why}). A takeover first adds a NetworkPolicy that lets it in, and checks them then"
            ))),
        }
        Ok(())
    }

    pub fn report(&self) -> Result<String> {
        let mut settings = Page::default();
        settings.section("Settings that differ from server.config:", &self.differences);
        let preview = self.effect.as_ref().and_then(|effect| effect.takeover.as_ref());
        settings.section("Dynamic settings in Kafka:", preview.map(settings::dynamic).unwrap_or_default());
        let mut text = settings.text()?;

        let mut rest = Page::default();
        match self.effect.as_ref().zip(preview) {
            Some((effect, preview)) if preview.unobserved.is_none() => {
                let restarts = Effect { is_new: false, fields: Vec::new(), more_fields: 0, ..effect.clone() };
                text += "\n";
                text += &words::page(&[restarts], 0).text()?;
            }
            Some((effect, _)) => {
                let pods = effect.waves.iter().flatten().chain(&effect.blocked).map(|restart| &restart.pod);
                rest.section("Each restarts once, in waves that are not known yet:", pods);
            }
            None => {}
        }
        if let Some(record) = &self.record {
            let count = |kind: kinds::Kind| record.converted().filter(|it| it.kind() == kind.name).count();
            let (topics, users) = (counted(count(kinds::TOPIC), "topic"), counted(count(kinds::USER), "user"));
            rest.line("");
            rest.line(format!("After the restarts, Quorate adopts {topics} and {users}."));
        }
        rest.section("Notes:", &self.notes);
        rest.section("Refused:", &self.refusals);
        Ok(text + &rest.text()?)
    }
}

async fn ask(scope: &Scope, record: &Record) -> Result<Vec<Effect>> {
    let manifests = record.manifests().into_iter().map(|object| Manifest { origin: "the takeover".into(), object });
    let mut effects = Vec::new();
    for (namespace, question) in questions::by_namespace(&Vec::from_iter(manifests), &[], None, &scope.namespace)? {
        effects.extend(asking::ask(&scope.client, &namespace, question, ANSWER_TIMEOUT).await?.effects);
    }
    Ok(effects)
}
