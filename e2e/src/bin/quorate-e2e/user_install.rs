//! Installing as a user does: from a release's files or a git URL, in a folder that is not the checkout.

use std::env::{join_paths, split_paths};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use quorate_e2e::shell::{clusterctl, project_file, variable};
use quorate_e2e::{Admin, Cluster, operator};
use serde_json::{Value, json};
use xshell::{Shell, cmd};

use crate::shared::{self, ONLY_POD};

const NAMESPACE: &str = "first-day";
const LIVE_KEY: &str = "max.connections";
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The release's file whose name starts like this. The rest is the architecture.
fn released(shell: &Shell, prefix: &str) -> Result<PathBuf> {
    let files = shell.read_dir(variable("QUORATE_DIST")?).context("`cargo xtask test --full` builds the release")?;
    let is_it = |file: &PathBuf| file.file_name().is_some_and(|name| name.to_string_lossy().starts_with(prefix));
    files.into_iter().find(is_it).with_context(|| format!("the release has no {prefix}*"))
}

/// Leaves the plugin in `directory` as the only one on `PATH`.
fn use_plugin(shell: &Shell, directory: &Path) -> Result<()> {
    let path = variable("PATH")?;
    let others = split_paths(&path).filter(|other| !other.join("kubectl-quorate").exists());
    shell.set_var("PATH", join_paths(others.chain([directory.to_owned()]))?);
    let version = cmd!(shell, "kubectl quorate --version").read()?;
    ensure!(version == format!("kubectl-quorate {VERSION}"), "{version}");
    let completed = cmd!(shell, "kubectl_complete-quorate sta").read()?;
    ensure!(completed == "status", "`sta` is completed as {completed:?}");
    Ok(())
}

fn changes_a_setting_live(shell: &Shell, cluster: &Cluster, mut manifest: Value, value: u32) -> Result<()> {
    let before = cluster.processes()?;
    manifest["spec"]["config"][LIVE_KEY] = json!(value);
    shell.write_file("kafka.yaml", manifest.to_string())?;
    let plan = cmd!(shell, "kubectl quorate plan -n {NAMESPACE} -f kafka.yaml --fail-on-restart").read()?;
    ensure!(plan.contains(LIVE_KEY), "{plan}");
    cmd!(shell, "kubectl apply -n {NAMESPACE} -f kafka.yaml").read()?;
    cluster.ready()?;
    Admin::new(cluster)?.in_effect(&[0], LIVE_KEY, &value.to_string())?;
    let status = cmd!(shell, "kubectl quorate status demo -n {NAMESPACE}").read()?;
    ensure!(status.contains(ONLY_POD), "{status}");
    cluster.untouched_since(&before)
}

pub fn the_packaged_chart_and_either_plugin_run_a_cluster() -> Result<()> {
    let (shell, folder) = (Shell::new()?, tempfile::tempdir()?);
    shell.change_dir(folder.path());
    let (source, chart) = (project_file("charts/quorate")?, format!("./quorate-{VERSION}.tgz"));
    cmd!(shell, "helm package {source}").read()?;
    // The CRDs outlive the uninstall below, so only this shows that the package has them.
    let render = |chart: &str| cmd!(shell, "helm template quorate {chart} --set monitoring.alerts=true").read();
    ensure!(render(&chart)? == render(&source)?, "the package differs from the chart");

    let archive = released(&shell, "kubectl-quorate-linux-")?;
    cmd!(shell, "tar -xzf {archive}").read()?;
    ensure!(shell.path_exists("LICENSE"), "the plugin's archive has no licence");
    let from_git = Path::new(&variable("QUORATE_GIT_INSTALL")?).join("bin");
    clusterctl(&["load", &released(&shell, "quorate-image-")?.to_string_lossy()])?;

    shared::remove_all()?;
    operator::with(&[], || {
        cmd!(shell, "helm uninstall quorate -n quorate --wait").read()?;
        cmd!(shell, "helm install quorate {chart} -n quorate --create-namespace --set image.tag=dev --wait").read()?;
        Cluster::create_namespace(NAMESPACE)?;
        let manifest = Cluster::single_node()?;
        shell.write_file("kafka.yaml", manifest.to_string())?;
        cmd!(shell, "kubectl apply -n {NAMESPACE} -f kafka.yaml").read()?;
        let cluster = Cluster { kind: "KafkaCluster".into(), namespace: NAMESPACE.into(), name: "demo".into() };
        cluster.ready()?;
        for (plugin, value) in [(from_git.as_path(), 1001), (folder.path(), 1002)] {
            use_plugin(&shell, plugin)
                .and_then(|()| changes_a_setting_live(&shell, &cluster, manifest.clone(), value))
                .with_context(|| format!("with the plugin in {}", plugin.display()))?;
        }
        Ok(())
    })
}
