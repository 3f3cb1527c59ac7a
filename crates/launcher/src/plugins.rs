//! A node's plugins. Another program downloads them, so that no launcher has to carry HTTPS and the archive formats.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use quorate_node_spec::{Plugin, path, plugin_class_path};

/// The directory on the node's volume that keeps the downloads.
const CACHE: &str = "quorate-plugins";

/// Ends this process if a plugin cannot be installed. The installer has then left the cause as the termination message.
pub fn download(plugins: &[Plugin], volume: &Path) -> Result<()> {
    if plugins.iter().all(|plugin| plugin.download.is_none()) {
        return Ok(());
    }
    let mut installer = Command::new(path::PLUGIN_INSTALLER);
    installer.arg("download").arg(volume.join(CACHE)).arg(serde_json::to_string(plugins)?);
    let status = installer.status().context("cannot run the installer of plugins")?;
    if !status.success() {
        eprintln!("quorate: the installer of plugins has failed ({status})");
        std::process::exit(status.code().unwrap_or(1));
    }
    Ok(())
}

/// The entries that the plugins add to the JVM's class path.
pub fn class_path(plugins: &[Plugin]) -> Vec<String> {
    let shared = plugins.iter().filter(|plugin| !plugin.has_own_class_loader);
    shared.map(|plugin| plugin_class_path(&plugin.name)).collect()
}

#[test]
fn a_plugin_with_its_own_class_loader_stays_off_the_class_path() {
    let plugin = |name: &str, has_own_class_loader| Plugin { name: name.into(), download: None, has_own_class_loader };
    assert_eq!(class_path(&[plugin("quotas", false), plugin("tiering", true)]), ["/quorate/plugins/quotas/*"]);
}
