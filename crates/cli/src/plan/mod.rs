//! `plan`: asks the operator about each namespace, and prints its answers.

pub mod asking;
mod markdown;
pub mod questions;
pub mod words;

use std::io::{Write, stdout};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use quorate_api::Effect;
use serde_json::json;

use crate::Exit;
use crate::connection::Connection;
use crate::manifests::Files;
use crate::output::Output;

#[derive(clap::Args)]
#[command(after_help = "Exit codes: 0 fine, 1 error, 3 refused, 4 --fail-on-restart, 5 --fail-on-block, \
                        6 --fail-on-destructive.")]
pub struct Plan {
    #[command(flatten)]
    files: Files,
    /// The same files before the change. A resource that only they have counts as deleted. Repeat it for more.
    #[arg(long, value_name = "FILE")]
    base: Vec<PathBuf>,
    /// Exit with 4 if any node would restart
    #[arg(long)]
    fail_on_restart: bool,
    /// Exit with 5 if the change would have to wait
    #[arg(long)]
    fail_on_block: bool,
    /// Exit with 6 if the change would destroy data or access
    #[arg(long)]
    fail_on_destructive: bool,
    /// How long to wait for the operator, for each 500 resources, such as 30s or 2m
    #[arg(long, default_value = "60s", value_parser = duration)]
    timeout: Duration,
}

pub fn duration(text: &str) -> Result<Duration> {
    Ok(text.parse::<jiff::SignedDuration>()?.try_into()?)
}

impl Plan {
    pub async fn run(self, connection: &Connection, output: Option<Output>) -> Result<Exit> {
        let manifests = if self.base.is_empty() { self.files.read()? } else { self.files.read_any()? };
        let base = self.files.read_at(&self.base, "--base")?;
        let kubernetes = connection.open().await?;
        kubernetes.warn_of_other_namespaces(&manifests).await;
        let client = kubernetes.client;
        let questions =
            questions::by_namespace(&manifests, &base, connection.namespace.as_deref(), client.default_namespace())?;

        let (mut effects, mut unchanged) = (Vec::new(), 0);
        for (namespace, question) in questions {
            let answer = asking::ask(&client, &namespace, question, self.timeout).await?;
            // An answer without this count knows nothing of destructive changes, so it would pass them all.
            ensure!(answer.unchanged.is_some() || !self.fail_on_destructive, asking::OUTDATED);
            unchanged += answer.unchanged.unwrap_or_default();
            effects.extend(answer.effects);
        }
        match output {
            None => words::page(&effects, unchanged).print()?,
            Some(Output::Markdown) => stdout().write_all(markdown::comment(&effects, unchanged).as_bytes())?,
            Some(data) => data.format()?.print(&json!({"effects": effects, "unchanged": unchanged}))?,
        }
        Ok(self.verdict(&effects))
    }

    fn verdict(&self, effects: &[Effect]) -> Exit {
        let any = |test: fn(&Effect) -> bool| effects.iter().any(test);
        let verdicts = [
            (any(|effect| !effect.refusals.is_empty()), Exit::Refused),
            (self.fail_on_destructive && any(|effect| !effect.destructive.is_empty()), Exit::Destructive),
            (self.fail_on_restart && any(|effect| effect.restarts > 0), Exit::Restarts),
            (self.fail_on_block && any(|effect| !effect.blockers.is_empty()), Exit::Blocked),
        ];
        verdicts.into_iter().find_map(|(applies, exit)| applies.then_some(exit)).unwrap_or(Exit::Fine)
    }
}
