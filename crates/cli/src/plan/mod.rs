//! `plan`: asks the operator, through a `ChangePreview` for each namespace.

mod words;

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use kube::api::{DeleteParams, PostParams};
use kube::runtime::wait::await_condition;
use kube::{Api, Client, ResourceExt};
use quorate_api::{ChangePreview, ChangePreviewSpec, Effect, MOST_PREVIEWED};
use serde_json::{Value, json};

use crate::Exit;
use crate::connection::{Connection, plainly};
use crate::manifests::{Files, Manifest};
use crate::output::Format;
use crate::target::{GROUP, KINDS};

#[derive(clap::Args)]
#[command(after_help = "Exit codes: 0 fine, 1 error, 3 refused, 4 --fail-on-restart, 5 --fail-on-block.")]
pub struct Plan {
    #[command(flatten)]
    files: Files,
    /// Exit with 4 if any node would restart
    #[arg(long)]
    fail_on_restart: bool,
    /// Exit with 5 if the change would have to wait
    #[arg(long)]
    fail_on_block: bool,
    /// How long to wait for the operator, such as 30s or 2m
    #[arg(long, default_value = "60s", value_parser = duration)]
    timeout: Duration,
}

fn duration(text: &str) -> Result<Duration> {
    Ok(text.parse::<jiff::SignedDuration>()?.try_into()?)
}

impl Plan {
    pub async fn run(self, connection: &Connection, format: Option<Format>) -> Result<Exit> {
        let manifests = self.files.read()?;
        let client = connection.open().await?.client;
        let mut effects = Vec::new();
        for (namespace, resources) in
            questions(&manifests, connection.namespace.as_deref(), client.default_namespace())?
        {
            effects.extend(self.ask(client.clone(), &namespace, resources).await?);
        }
        match format {
            Some(format) => format.print(&json!({"effects": effects}))?,
            None => words::page(&effects).print()?,
        }
        let verdicts = [
            (effects.iter().any(|effect| !effect.refusals.is_empty()), Exit::Refused),
            (self.fail_on_restart && effects.iter().any(|effect| effect.restarts > 0), Exit::Restarts),
            (self.fail_on_block && effects.iter().any(|effect| !effect.blockers.is_empty()), Exit::Blocked),
        ];
        Ok(verdicts.into_iter().find_map(|(applies, exit)| applies.then_some(exit)).unwrap_or(Exit::Fine))
    }

    async fn ask(&self, client: Client, namespace: &str, resources: Vec<Value>) -> Result<Vec<Effect>> {
        let previews = Api::<ChangePreview>::namespaced(client, namespace);
        let mut question = ChangePreview::new("", ChangePreviewSpec { resources });
        (question.metadata.name, question.metadata.generate_name) = (None, Some("plan-".into()));
        let name = previews.create(&PostParams::default(), &question).await.map_err(plainly)?.name_any();

        let is_over = |preview: Option<&ChangePreview>| {
            preview.is_none_or(|it| it.status.as_ref().is_some_and(|status| status.observed_generation > 0))
        };
        let answer = tokio::time::timeout(self.timeout, await_condition(previews.clone(), &name, is_over)).await;
        // If this fails, the operator deletes it later.
        drop(previews.delete(&name, &DeleteParams::default()).await);
        let silent = "check that it runs, watches that namespace, and has answerPreviews on";
        let answer = answer.map_err(|_| anyhow!("the operator has not answered in {namespace}: {silent}"))?;
        let answer = answer.context("cannot watch the ChangePreview")?;
        let status = answer.and_then(|it| it.status).context("the ChangePreview was deleted before it was answered")?;
        match status.conditions.iter().find(|it| it.type_ == "Stalled" && it.status == "True") {
            Some(stalled) => bail!("{}", stalled.message),
            None => Ok(status.effects),
        }
    }
}

/// The resources to preview, by namespace. No other kind is sent to the cluster, as a file may hold Secrets.
fn questions(manifests: &[Manifest], chosen: Option<&str>, default: &str) -> Result<BTreeMap<String, Vec<Value>>> {
    let mut questions = BTreeMap::<String, Vec<Value>>::new();
    let mut skipped = BTreeMap::<&str, usize>::new();
    for manifest in manifests {
        let (origin, kind, name) = (&manifest.origin, manifest.kind(), manifest.name());
        let known = KINDS.into_iter().chain(["OperandOverride"]).find(|known| known.eq_ignore_ascii_case(kind));
        let is_ours = manifest.api_version().to_lowercase().starts_with(GROUP);
        let is_topic_or_user = ["KafkaTopic", "KafkaUser"].contains(&kind);
        match known {
            _ if is_topic_or_user || !is_ours && (known.is_none() || manifest.api_version().contains('.')) => {
                *skipped.entry(kind).or_default() += 1;
                continue;
            }
            Some(known) => ensure!(known == kind, "{origin}: write the kind as {known}"),
            None => bail!("{origin}: plan takes no {kind}: check the kind"),
        }
        ensure!(manifest.api_version() == format!("{GROUP}/v1"), "{origin}: write the apiVersion as {GROUP}/v1");
        let namespace = manifest.namespace().unwrap_or(default);
        ensure!(
            chosen.is_none_or(|it| it == namespace),
            "{origin}: {name} is for the namespace {namespace}: leave -n out"
        );
        let question = questions.entry(namespace.to_owned()).or_default();
        let is_twin = |other: &Value| other["kind"] == kind && other["metadata"]["name"] == name;
        ensure!(!question.iter().any(is_twin), "{origin}: the {kind} {name} is given twice: keep one");
        let mut object = manifest.object.clone();
        object.as_object_mut().map(|fields| fields.remove("status"));
        question.push(object);
        ensure!(
            question.len() <= MOST_PREVIEWED,
            "plan takes {MOST_PREVIEWED} resources for one namespace: split the files"
        );
    }
    warn_of_secrets(manifests, &questions, default);
    for (kind, count) in skipped {
        eprintln!("not looked at: {count} of the kind {kind}");
    }
    ensure!(!questions.is_empty(), "the files hold no {}, or OperandOverride", KINDS.join(", "));
    Ok(questions)
}

fn warn_of_secrets(manifests: &[Manifest], questions: &BTreeMap<String, Vec<Value>>, default: &str) {
    for secret in manifests.iter().filter(|manifest| manifest.kind() == "Secret") {
        let asked = questions.get(secret.namespace().unwrap_or(default)).into_iter().flatten();
        let mut settings = asked.filter_map(|resource| resource["spec"]["configFrom"].as_array()).flatten();
        if settings.any(|setting| setting["secretKeyRef"]["name"] == secret.name()) {
            eprintln!(
                "warning: plan sees the Secret {} as the cluster has it; a new value restarts nodes",
                secret.name()
            );
        }
    }
}
