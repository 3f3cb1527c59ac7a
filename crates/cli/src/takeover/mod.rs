//! `takeover`: a running Strimzi cluster becomes Quorate's on its own volumes, or goes back.
//!
//! Every step works from what exists and from one [`record`], so a command that was interrupted goes on when it is run
//! again.

mod check;
mod ciphers;
mod cluster;
mod connect;
mod conversion;
mod detach;
mod finish;
mod forward;
mod freeze;
mod guard;
mod kinds;
mod leftovers;
mod likeness;
mod object;
mod progress;
mod readiness;
mod record;
mod revert;
mod rights;
#[cfg(test)]
mod sample;
mod scope;
mod settings;
mod strimzi;
mod write_back;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use self::check::Choices;
use self::kinds::Served;
use self::scope::Scope;
use crate::Exit;
use crate::connection::Kubernetes;
use crate::manifests::Files;
use crate::output::Format;
use crate::target::{GROUP, KAFKA};

#[derive(clap::Args)]
#[command(after_help = "Each form can be interrupted and run again. Exit codes: 0 fine, 1 error, 3 refused.")]
pub struct Takeover {
    /// The name of Strimzi's Kafka
    name: String,
    /// Change nothing, and show the resources, settings, restarts and refusals. With -o, print the manifests
    #[arg(long, group = "form")]
    dry_run: bool,
    /// Give the cluster back to Strimzi
    #[arg(long, group = "form")]
    revert: bool,
    /// End the way back: remove what is left of Strimzi's, and make the quorum dynamic
    #[arg(long, group = "form")]
    finish: bool,
    /// With --finish, do not ask. With --revert, accept that Strimzi undoes changes which clients would notice
    #[arg(long)]
    yes: bool,
    /// The image that the nodes restart on. Default: the one that they run
    #[arg(long, conflicts_with_all = ["revert", "finish"])]
    image: Option<String>,
    /// A file with your own version of the KafkaCluster that --dry-run prints. Its other resources are ignored
    #[arg(short = 'f', long = "filename", value_name = "FILE", conflicts_with_all = ["revert", "finish"])]
    file: Option<PathBuf>,
    /// How long each wait may last, such as 30m. Default: no limit
    #[arg(long, value_parser = crate::plan::duration)]
    timeout: Option<Duration>,
}

impl Takeover {
    pub async fn run(self, kubernetes: Kubernetes, format: Option<Format>) -> Result<Exit> {
        ensure!(format.is_none() || self.dry_run, "takeover prints manifests only with --dry-run: leave -o out");
        let namespace = kubernetes.scope.context("takeover works in one namespace: give -n in place of -A")?;
        let name = self.name.strip_prefix("kafka/").unwrap_or(&self.name).to_owned();
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || ".-".contains(c);
        ensure!(!name.is_empty() && name.chars().all(is_plain), "{name:?} is no name of a Kafka: check its spelling");
        let choices = Choices { image: self.image, cluster: self.file.map(cluster_in).transpose()? };

        let served = Served::discover(&kubernetes.client).await?;
        let scope = Scope { client: kubernetes.client, namespace, name, timeout: self.timeout, served };
        if self.dry_run {
            check::dry_run(&scope, &choices, format).await
        } else if self.revert {
            revert::run(&scope, self.yes).await
        } else if self.finish {
            finish::run(&scope, self.yes).await
        } else {
            forward::run(&scope, &choices).await
        }
    }
}

fn cluster_in(file: PathBuf) -> Result<Value> {
    let mut manifests = Files::one(file).read()?;
    manifests.retain(|manifest| manifest.kind() == KAFKA && manifest.api_version() == format!("{GROUP}/v1"));
    let [only] = manifests.as_slice() else {
        bail!("-f needs exactly one {KAFKA} of {GROUP}/v1, and has {}: start from --dry-run -o yaml", manifests.len())
    };
    let metadata = &only.object["metadata"];
    let is_map = |value: &Value| value.is_object() || value.is_null();
    ensure!(
        metadata.is_object() && is_map(&metadata["labels"]) && is_map(&metadata["annotations"]),
        "{}: write metadata, and its labels and annotations, as maps",
        only.origin
    );
    cluster::spec_of(&only.object).with_context(|| only.origin.clone())?;
    Ok(only.object.clone())
}
