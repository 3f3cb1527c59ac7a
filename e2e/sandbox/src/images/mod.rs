//! Images: archives that were loaded, and imitations of stock ones, which are assembled on demand.

mod archive;
mod fetch;
mod layouts;
mod stock;

use std::fs;
use std::path::PathBuf;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

pub use self::archive::load;
use self::fetch::Fetcher;
pub use self::fetch::serve_fetches;
use crate::state::{Settings, State};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Image {
    pub id: String,
    pub entrypoint: Vec<String>,
    pub cmd: Vec<String>,
    pub env: Vec<(String, String)>,
    pub working_dir: Option<String>,
    pub uid: i64,
    pub gid: i64,
    /// A kubelet cannot tell that a user given by name is not root.
    pub user_name: Option<String>,
    /// What makes up the root, parents first.
    pub entries: Vec<(PathBuf, Entry)>,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Entry {
    Directory,
    Symlink(PathBuf),
    /// A file or tree of the host, read-only.
    Bind(PathBuf),
}

pub struct Images {
    state: State,
    settings: Settings,
    fetcher: Fetcher,
}

impl Images {
    pub fn new(state: &State, settings: &Settings) -> Self {
        Self { state: state.clone(), settings: settings.clone(), fetcher: Fetcher::connect() }
    }

    pub async fn pull(&self, reference: &str) -> Result<Image> {
        if let Ok(loaded) = fs::read(record_file(&self.state, reference)) {
            return Ok(serde_json::from_slice(&loaded)?);
        }
        let reference = short_name(reference);
        let Some(layout) = layouts::of(reference) else {
            bail!("not found: it was not loaded, and the sandbox reaches no registry");
        };
        let source = layouts::source(reference);
        let files = self.fetcher.files(&source).await?;
        stock::assemble(&self.state, &self.settings, &source, layout, &files)
    }
}

fn short_name(reference: &str) -> &str {
    let name = reference.strip_prefix("docker.io/").unwrap_or(reference);
    name.strip_prefix("library/").unwrap_or(name)
}

fn record_file(state: &State, reference: &str) -> PathBuf {
    let name = short_name(reference).replace('/', "%");
    let tag = if name.contains(':') { "" } else { ":latest" };
    state.images().join(format!("{name}{tag}.json"))
}
