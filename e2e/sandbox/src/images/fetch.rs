//! The cluster has no route out, so it asks the supervisor for servers over its standard
//! streams: a line with `repository:version`, answered by a line of JSON.

use std::collections::HashMap;
use std::io::{BufRead, Write};
use std::path::PathBuf;
use std::process::Command;
use std::sync::mpsc;

use anyhow::{Error, Result};
use tokio::sync::oneshot;

use crate::state::Settings;

type Reply = Result<Vec<PathBuf>, String>;

pub struct Fetcher(mpsc::Sender<(String, oneshot::Sender<Reply>)>);

impl Fetcher {
    pub fn connect() -> Self {
        let (sender, requests) = mpsc::channel::<(String, oneshot::Sender<Reply>)>();
        std::thread::spawn(move || {
            for (reference, reply) in requests {
                let _ = reply.send(ask(&reference).unwrap_or_else(|error| Err(error.to_string())));
            }
        });
        Self(sender)
    }

    /// The files and directories that belong in the server's home.
    pub async fn files(&self, reference: &str) -> Result<Vec<PathBuf>> {
        let (sender, reply) = oneshot::channel();
        self.0.send((reference.to_owned(), sender))?;
        reply.await?.map_err(Error::msg)
    }
}

fn ask(reference: &str) -> Result<Reply> {
    writeln!(std::io::stdout(), "{}", reference.escape_debug())?;
    let mut line = String::new();
    std::io::stdin().read_line(&mut line)?;
    Ok(serde_json::from_str(&line)?)
}

/// Answers until the cluster ends.
pub fn serve_fetches(settings: &Settings, requests: impl BufRead, mut replies: impl Write) -> Result<()> {
    let mut known: HashMap<String, Vec<PathBuf>> = HashMap::new();
    for reference in requests.lines() {
        let reference = reference?;
        let cached = known.get(&reference).cloned();
        let reply = cached.map_or_else(|| fetch(settings, &reference), Ok);
        if let Ok(files) = &reply {
            known.insert(reference, files.clone());
        }
        writeln!(replies, "{}", serde_json::to_string(&reply)?)?;
    }
    Ok(())
}

fn fetch(settings: &Settings, reference: &str) -> Reply {
    let output = Command::new(&settings.xtask)
        .args(["image-files", "--"])
        .args(reference.splitn(2, ':'))
        .output()
        .map_err(|error| format!("cannot run {}: {error}", settings.xtask.display()))?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).trim().to_owned());
    }
    let files = String::from_utf8_lossy(&output.stdout);
    Ok(files.lines().map(PathBuf::from).collect())
}
