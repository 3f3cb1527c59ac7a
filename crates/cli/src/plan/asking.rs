//! Asks one question through `ChangePreview`s, and deletes them afterwards.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use futures::future::join_all;
use kube::api::{DeleteParams, PostParams};
use kube::runtime::wait::await_condition;
use kube::{Api, Client, ResourceExt};
use quorate_api::{ChangePreview, ChangePreviewSpec, ChangePreviewStatus, PartRef};

use crate::connection::plainly;
use crate::plan::questions::Question;

pub const OUTDATED: &str =
    "Quorate in this cluster is older than this plugin, and cannot answer that: upgrade its CRDs and its chart";
const PARTS_PER_TIMEOUT: usize = 5;

/// The status has the effects of all the parts.
pub async fn ask(
    client: &Client,
    namespace: &str,
    question: Question,
    timeout: Duration,
) -> Result<ChangePreviewStatus> {
    let timeout = timeout.saturating_mul(question.parts.len().div_ceil(PARTS_PER_TIMEOUT).try_into()?);
    let mut previews = Previews { client, created: Vec::new() };
    let answer = previews.ask(namespace, question, timeout).await;
    previews.delete_all().await;
    answer
}

struct Previews<'a> {
    client: &'a Client,
    created: Vec<PartRef>,
}

impl Previews<'_> {
    fn api(&self, namespace: &str) -> Api<ChangePreview> {
        Api::namespaced(self.client.clone(), namespace)
    }

    /// The first part is created last, since the operator answers as soon as it sees that one.
    async fn ask(&mut self, namespace: &str, question: Question, timeout: Duration) -> Result<ChangePreviewStatus> {
        let mut parts = question.parts.into_iter();
        let mut first = parts.next().unwrap_or_default();
        for part in parts {
            let created = self.create(namespace, ChangePreviewSpec { is_part: true, ..part }).await?;
            first.parts.push(created.name);
        }
        for ([home, ..], cluster) in question.clusters {
            let part = ChangePreviewSpec { is_part: true, resources: vec![cluster], ..Default::default() };
            first.clusters_from.push(self.create(&home, part).await?);
        }
        let others = first.parts.clone();
        let name = self.create(namespace, first).await?.name;

        let mut answer = self.answer(namespace, &name, timeout).await?;
        for name in others {
            answer.effects.extend(self.answer(namespace, &name, timeout).await?.effects);
        }
        Ok(answer)
    }

    async fn create(&mut self, namespace: &str, spec: ChangePreviewSpec) -> Result<PartRef> {
        let mut preview = ChangePreview::new("", spec);
        (preview.metadata.name, preview.metadata.generate_name) = (None, Some("plan-".into()));
        let stored = self.api(namespace).create(&PostParams::default(), &preview).await.map_err(plainly)?;
        let created =
            PartRef { namespace: namespace.to_owned(), name: stored.name_any(), uid: stored.uid().unwrap_or_default() };
        self.created.push(created.clone());
        // The API server silently drops the fields that its CRD lacks.
        ensure!(
            stored.spec.deletions == preview.spec.deletions && stored.spec.is_part == preview.spec.is_part,
            OUTDATED
        );
        Ok(created)
    }

    async fn answer(&self, namespace: &str, name: &str, timeout: Duration) -> Result<ChangePreviewStatus> {
        let is_over = |preview: Option<&ChangePreview>| {
            preview.is_none_or(|it| it.status.as_ref().is_some_and(|status| status.observed_generation > 0))
        };
        let answer = tokio::time::timeout(timeout, await_condition(self.api(namespace), name, is_over)).await;
        let silent = "check that it runs, watches that namespace, and has answerPreviews on";
        let answer = answer.map_err(|_| anyhow!("the operator has not answered in {namespace}: {silent}"))?;
        let answer = answer.context("cannot watch the ChangePreview")?;
        let status = answer.and_then(|it| it.status).context("the ChangePreview was deleted before it was answered")?;
        match status.conditions.iter().find(|it| it.type_ == "Stalled" && it.status == "True") {
            Some(stalled) => bail!("{}", stalled.message),
            None => Ok(status),
        }
    }

    /// What this fails to delete, the operator deletes later.
    async fn delete_all(&self) {
        let deletions = self.created.iter().map(|preview| async move {
            drop(self.api(&preview.namespace).delete(&preview.name, &DeleteParams::default()).await);
        });
        join_all(deletions).await;
    }
}
