//! Brings a kind's `plugins` into its pods, and reads from a pod why one did not arrive.
//!
//! An init container copies an image's jars. Downloads are left to the main container, since under a service mesh an init
//! container may have no network.

use k8s_openapi::api::core::v1::{Container, ContainerStatus, KeyToPath, Pod, SecretVolumeSource, Volume, VolumeMount};
use quorate_api::{OWN_VOLUME_PREFIX, Plugin, SecretKeyRef};
use quorate_node_spec::{self as node_spec, Download, PluginFailure, file, path};
use serde_json::json;

use crate::nodes::crashes;
use crate::nodes::node_set::NodeSet;
use crate::nodes::pod_template::LAUNCHER_VOLUME;
use crate::nodes::revision::RevisionPart;
use crate::objects::pod_spec::{Access, own_mount, own_volume, restricted};
use crate::options::Options;

/// After `quorate-`, it starts the name of a plugin's init container or volume.
const PREFIX: &str = "plugin-";
/// Of the launcher's volume.
const SUBDIRECTORY: &str = "plugins";

pub fn for_launcher(plugin: &Plugin, has_own_class_loader: bool) -> node_spec::Plugin {
    let download = plugin.checksum().map(|sha256| Download { sha256, url: url(plugin).map(str::to_owned) });
    node_spec::Plugin { name: plugin.name.clone(), download, has_own_class_loader }
}

fn url(plugin: &Plugin) -> Option<&str> {
    plugin.url.as_deref().map(str::trim)
}

impl NodeSet {
    /// The kind also lists them in the node's spec, by [`for_launcher`].
    pub fn add_plugins(&mut self, plugins: &[&Plugin], options: &Options) {
        if plugins.is_empty() {
            return;
        }
        self.installer.args.get_or_insert_default().push("--plugin-installer".into());
        self.pod.volume_mounts.push(jars_mount());
        let mut copiers = Vec::new();
        for plugin in plugins {
            let secret = plugin.url_from.as_ref().map(|from| [&from.name, &from.key]);
            let source = json!([plugin.image, plugin.path, url(plugin), secret, plugin.checksum()]);
            self.revision.add(RevisionPart::Plugin(&plugin.name), &source);
            self.server.mounts.extend(plugin.url_from.as_ref().map(|from| url_volume(&plugin.name, from)));
            copiers.extend(plugin.image.clone().map(|image| self.copier(plugin, options.platform.mirrored(image))));
        }
        copiers.append(&mut self.pod.init_containers);
        self.pod.init_containers = copiers;
    }

    /// Runs Quorate's static installer in the plugin's image.
    fn copier(&self, plugin: &Plugin, image: String) -> Container {
        let mut command = vec![path::PLUGIN_INSTALLER.to_owned(), "copy".to_owned(), plugin.name.clone()];
        // Kubernetes expands `$(NAME)` in a command.
        command.extend(plugin.path.as_ref().map(|path| path.trim().replace('$', "$$")));
        restricted(Container {
            name: format!("{OWN_VOLUME_PREFIX}{PREFIX}{}", plugin.name),
            image: Some(image),
            command: Some(command),
            volume_mounts: Some(vec![own_mount(LAUNCHER_VOLUME, path::LAUNCHER_DIR, Access::ReadOnly), jars_mount()]),
            // As for `install-launcher`, these add nothing to the pod's total.
            resources: self.resources.clone(),
            ..Default::default()
        })
    }
}

fn jars_mount() -> VolumeMount {
    VolumeMount { sub_path: Some(SUBDIRECTORY.into()), ..own_mount(LAUNCHER_VOLUME, path::PLUGINS, Access::ReadWrite) }
}

/// It is optional, since a node that has the plugin on its volume needs no URL.
fn url_volume(plugin: &str, from: &SecretKeyRef) -> (Volume, VolumeMount) {
    let secret = SecretVolumeSource {
        secret_name: Some(from.name.clone()),
        items: Some(vec![KeyToPath { key: from.key.clone(), path: file::PLUGIN_URL.into(), mode: None }]),
        optional: Some(true),
        default_mode: Some(0o440),
    };
    let source = Volume { secret: Some(secret), ..Default::default() };
    own_volume(&format!("{PREFIX}{plugin}"), &format!("{}/{plugin}", path::PLUGIN_URLS), Access::ReadOnly, source)
}

/// Names the plugin that keeps the pod from starting, with the cause.
pub fn failure(pod: &Pod) -> Option<String> {
    let status = pod.status.as_ref()?;
    let mut containers = [&status.init_container_statuses, &status.container_statuses].into_iter().flatten().flatten();
    let PluginFailure { name, cause } = containers.find_map(|it| missing_image(it).or_else(|| reported_failure(it)))?;
    Some(format!("spec.plugins[{name}] cannot be installed: {cause}"))
}

fn missing_image(container: &ContainerStatus) -> Option<PluginFailure> {
    let name = container.name.strip_prefix(OWN_VOLUME_PREFIX)?.strip_prefix(PREFIX)?;
    let reason = container.state.as_ref()?.waiting.as_ref()?.reason.as_deref()?;
    let cause = "its image cannot be pulled: correct its name, or check the registry and the image pull Secrets";
    reason.contains("Image").then(|| PluginFailure { name: name.into(), cause: cause.into() })
}

/// Any other termination message is the end of a log, and may hold a secret.
fn reported_failure(container: &ContainerStatus) -> Option<PluginFailure> {
    let ended = container.state.as_ref().and_then(|state| state.terminated.as_ref());
    let end = ended.or(crashes::last_end(container))?;
    PluginFailure::from_line(end.message.as_ref().filter(|_| end.exit_code == i32::from(PluginFailure::EXIT_CODE))?)
}

#[test]
fn only_the_installers_own_report_reaches_the_status() {
    let line = PluginFailure { name: "quotas".into(), cause: "it has no jar".into() }.line();
    let ended = |code: i32, message: &str| json!({"terminated": {"exitCode": code, "message": message}});
    let waiting = |reason: &str| json!({"waiting": {"reason": reason}});
    let copier = "quorate-plugin-quotas";
    for (name, state, last_state, cause) in [
        ("kafka", waiting("CrashLoopBackOff"), ended(78, &line), Some("it has no jar")),
        (copier, ended(78, &line), json!({}), Some("it has no jar")),
        (copier, waiting("ImagePullBackOff"), json!({}), Some("its image cannot be pulled")),
        (copier, ended(0, ""), ended(78, &line), None),
        ("kafka", waiting("ImagePullBackOff"), json!({}), None),
        ("kafka", ended(1, &line), json!({}), None),
        ("kafka", ended(78, "password: hunter2"), json!({}), None),
    ] {
        let container = json!({
            "name": name, "image": "", "imageID": "", "ready": false, "restartCount": 1, "state": state, "lastState": last_state,
        });
        let pod = json!({"metadata": {}, "status": {"containerStatuses": [container]}});
        let found = failure(&serde_json::from_value(pod).unwrap());
        let start = found.as_deref().map(|message| message.split(": ").take(2).collect::<Vec<_>>());
        assert_eq!(
            start,
            cause.map(|cause| vec!["spec.plugins[quotas] cannot be installed", cause]),
            "{name}: {state}"
        );
    }
}
