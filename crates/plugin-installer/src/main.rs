//! Puts each plugin's jars into a directory of its own, where the server finds them. It is static, and needs no shell.

mod archive;
mod cache;
mod download;
mod http;
mod image;
mod jars;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use quorate_node_spec::{Plugin, PluginFailure, path};

use crate::cache::Cache;
use crate::download::Downloader;
use crate::jars::LIMITS;

const TERMINATION_LOG: &str = "/dev/termination-log";

#[derive(Parser)]
#[command(version, about)]
enum Command {
    /// Copy the jars of the image that this container runs.
    Copy {
        name: String,
        /// The directory under which they are, or one jar.
        path: Option<PathBuf>,
    },
    /// Download and unpack each plugin that has a checksum.
    Download {
        /// A directory that outlives the pod.
        cache: PathBuf,
        /// The node's plugins, as JSON.
        plugins: String,
    },
}

fn main() -> Result<ExitCode> {
    let root = Path::new(path::PLUGINS);
    let outcome = match Command::parse() {
        Command::Copy { name, path } => {
            let copied = jars::install(root, &name, LIMITS, |jars| image::copy(Path::new("/"), path.as_deref(), jars));
            copied.map_err(|error| PluginFailure { name, cause: format!("{error:#}") })
        }
        Command::Download { cache, plugins } => {
            let plugins: Vec<Plugin> = serde_json::from_str(&plugins)?;
            let urls = Path::new(path::PLUGIN_URLS);
            Downloader { root, urls, cache: Cache(cache), client: http::client, limits: LIMITS }.install(&plugins)
        }
    };
    let Err(failure) = outcome else { return Ok(ExitCode::SUCCESS) };
    eprintln!("{}", failure.line());
    fs_err::write(TERMINATION_LOG, failure.line())?;
    Ok(ExitCode::from(PluginFailure::EXIT_CODE))
}
