//! Turns a container's spec and image into the arguments of bubblewrap.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use k8s_openapi::api::core::v1::{Container, PodSpec};

use super::env::{self, Env, expand};
use super::pod::Running;
use super::sequence::is_sidecar;
use crate::images::{Entry, Image};

const DEFAULT_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

pub struct Launch {
    pub image_id: String,
    /// What the spec declares, which alone feeds `$(NAME)`.
    pub declared: Env,
    pub env: Env,
    pub termination_log: PathBuf,
    pub bwrap_arguments: Vec<OsString>,
}

impl Launch {
    pub(super) async fn prepare(pod: &Running<'_>, container: &Container, image: &Image) -> Result<Self> {
        ensure!(
            container.restart_policy.is_none() || is_sidecar(&pod.worker.spec, &container.name),
            "the sandbox supports a container's restartPolicy only for native sidecars"
        );
        let declared = env::resolve(pod, container).await?;
        let defaults = [("PATH", DEFAULT_PATH), ("HOME", "/"), ("HOSTNAME", &pod.hostname)];
        let mut env = Env::from(defaults.map(|(name, value)| (name.into(), value.into())));
        env.extend(image.env.iter().cloned());
        env.extend(declared.clone());
        let termination_log = pod.worker.dir().join(format!("{}.termination", container.name));
        fs::write(&termination_log, "")?;
        let mut launch =
            Self { image_id: image.id.clone(), declared, env, termination_log, bwrap_arguments: Vec::new() };

        let (uid, gid) = user(&pod.worker.spec, container, image)?;
        launch.add(["--unshare-user", "--unshare-uts", "--unshare-ipc"]);
        launch.add(["--unshare-pid", "--as-pid-1", "--cap-drop", "ALL"]);
        launch.add(["--uid", &uid.to_string(), "--gid", &gid.to_string()]);
        launch.add(["--hostname", &pod.hostname, "--clearenv"]);
        for (name, value) in launch.env.clone() {
            launch.add(["--setenv", &name, &value]);
        }
        launch.add_root(pod, container, image);
        launch.add_volumes(pod, container)?;
        let security = container.security_context.as_ref();
        if security.and_then(|security| security.read_only_root_filesystem) == Some(true) {
            launch.add(["--remount-ro", "/"]);
        }
        launch.add(["--chdir", working_dir(container, image), "--"]);
        launch.add(command_line(container, image, &launch.declared)?);
        Ok(launch)
    }

    fn add(&mut self, arguments: impl IntoIterator<Item = impl Into<OsString>>) {
        self.bwrap_arguments.extend(arguments.into_iter().map(Into::into));
    }

    fn link(&mut self, flag: &str, source: impl AsRef<OsStr>, target: impl AsRef<OsStr>) {
        self.add([flag.as_ref(), source.as_ref(), target.as_ref()]);
    }

    fn add_root(&mut self, pod: &Running<'_>, container: &Container, image: &Image) {
        for (path, entry) in &image.entries {
            match entry {
                Entry::Directory => self.add(["--dir".as_ref(), path.as_os_str()]),
                Entry::Symlink(target) => self.link("--symlink", target, path),
                Entry::Bind(source) => self.link("--ro-bind", source, path),
            }
        }
        self.add(["--proc", "/proc", "--dev", "/dev"]);
        self.add(["--dir", working_dir(container, image)]);
        for name in ["hosts", "hostname", "resolv.conf"] {
            self.link("--ro-bind", pod.worker.dir().join(name), format!("/etc/{name}"));
        }
        if let Some(path) = &container.termination_message_path {
            self.link("--bind", self.termination_log.clone(), path);
        }
    }

    fn add_volumes(&mut self, pod: &Running<'_>, container: &Container) -> Result<()> {
        let mut mounts: Vec<_> = container.volume_mounts.iter().flatten().collect();
        mounts.sort_by_key(|mount| &mount.mount_path);
        let mut read_only = Vec::new();
        for mount in mounts {
            let volume = pod.volumes.get(&mount.name).context("no such volume")?;
            let expression = mount.sub_path_expr.as_deref();
            let expanded = expression.map(|path| expand(path, &self.declared));
            let mut source = volume.path.clone();
            source.extend(mount.sub_path.clone().or(expanded));
            if !source.exists() {
                fs::create_dir_all(&source)?;
            }
            self.link("--bind", source, &mount.mount_path);
            if volume.read_only || mount.read_only == Some(true) {
                read_only.push(&mount.mount_path);
            }
        }
        // Last, so that one mount can lie inside another.
        for path in read_only {
            self.add(["--remount-ro", path]);
        }
        Ok(())
    }
}

fn working_dir<'a>(container: &'a Container, image: &'a Image) -> &'a str {
    let dir = container.working_dir.as_ref().or(image.working_dir.as_ref());
    dir.map_or("/", String::as_str)
}

fn command_line(container: &Container, image: &Image, env: &Env) -> Result<Vec<String>> {
    let expanded =
        |words: &Option<Vec<String>>| -> Vec<String> { words.iter().flatten().map(|word| expand(word, env)).collect() };
    let (command, args) = (expanded(&container.command), expanded(&container.args));
    let words = match (command.is_empty(), args.is_empty()) {
        (false, _) => [command, args],
        (true, false) => [image.entrypoint.clone(), args],
        (true, true) => [image.entrypoint.clone(), image.cmd.clone()],
    }
    .concat();
    ensure!(!words.is_empty(), "no command specified");
    Ok(words)
}

fn user(pod: &PodSpec, container: &Container, image: &Image) -> Result<(i64, i64)> {
    let own = container.security_context.clone().unwrap_or_default();
    let shared = pod.security_context.clone().unwrap_or_default();
    let chosen = own.run_as_user.or(shared.run_as_user);
    let uid = chosen.unwrap_or(image.uid);
    if own.run_as_non_root.or(shared.run_as_non_root) == Some(true) {
        if let (None, Some(name)) = (chosen, &image.user_name) {
            bail!("container has runAsNonRoot and image has non-numeric user ({name})");
        }
        ensure!(uid != 0, "container has runAsNonRoot and would run as root");
    }
    let primary_group = if uid == image.uid { image.gid } else { 0 };
    let gid = own.run_as_group.or(shared.run_as_group);
    Ok((uid, gid.unwrap_or(primary_group)))
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn command_replaces_both_of_the_images_parts_and_args_only_one() {
        let image = Image { entrypoint: vec!["entry".into()], cmd: vec!["cmd".into()], ..Image::default() };
        for (spec, expected) in [
            (json!({}), "entry cmd"),
            (json!({"args": ["a"]}), "entry a"),
            (json!({"command": ["c"]}), "c"),
            (json!({"command": ["c"], "args": ["a"]}), "c a"),
        ] {
            let words = command_line(&from_value(spec).unwrap(), &image, &Env::new());
            assert_eq!(words.unwrap().join(" "), expected);
        }
    }

    #[test]
    fn non_root_needs_a_numeric_user() {
        let image = Image { uid: 1000, user_name: Some("appuser".into()), ..Image::default() };
        let pod = from_value(json!({"securityContext": {"runAsNonRoot": true}})).unwrap();
        assert!(user(&pod, &Container::default(), &image).is_err());
        let numeric = from_value(json!({"securityContext": {"runAsUser": 7}})).unwrap();
        assert_eq!(user(&pod, &numeric, &image).unwrap(), (7, 0));
    }
}
