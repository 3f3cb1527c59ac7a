//! The guest's images. containerd imports a stub of each, with its configuration, and init mounts the files over that.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::disk;
use crate::images::{self, Entry, Image, Images};
use crate::state::{Settings, State};

pub const PAUSE: &str = "pause:guest";
const BUSYBOX: &str = "/bin/busybox";
const LIBC: [&str; 5] = ["libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1"];

/// The guest's C library, and BusyBox for `kubectl exec`.
pub fn userland(packages: &Path) -> Vec<(PathBuf, Entry)> {
    let libraries = packages.join("usr/lib/x86_64-linux-gnu");
    let mut files = Vec::from(LIBC.map(|name| (format!("/lib/{name}"), libraries.join(name))));
    files.push(("/lib64/ld-linux-x86-64.so.2".into(), libraries.join("ld-linux-x86-64.so.2")));
    files.push((BUSYBOX.into(), packages.join("usr/bin/busybox")));
    files.into_iter().map(|(inside, source)| (inside.into(), Entry::Bind(source))).collect()
}

pub async fn write(state: &State, settings: &Settings, packages: &Path, root: &Path) -> Result<()> {
    let mut references = settings.guest_servers.clone();
    for archive in &settings.guest_archives {
        references.extend(images::load(state, archive)?);
    }
    let entrypoint = [BUSYBOX, "sleep", "inf"].map(str::to_owned).into();
    let mut all = vec![(PAUSE.to_owned(), Image { entrypoint, entries: userland(packages), ..Image::default() })];
    let store = Images::new(state, settings);
    for reference in references {
        all.push((reference.clone(), store.pull(&reference).await?));
    }

    fs::create_dir(root.join("images"))?;
    let mut stubs = tar::Builder::new(File::create(root.join("images/stubs.tar"))?);
    let mut manifest = Vec::new();
    for (number, (reference, image)) in all.iter().enumerate() {
        lay_out(image, &root.join(format!("images/{number}"))).await?;
        let mut layer = tar::Builder::new(Vec::new());
        append(&mut layer, "files", format!("/images/{number}").as_bytes())?;
        let layer = layer.into_inner()?;
        let (layer_name, config_name) = (format!("{number}.tar"), format!("{number}.json"));
        append(&mut stubs, &layer_name, &layer)?;
        append(&mut stubs, &config_name, configuration(image, &layer).to_string().as_bytes())?;
        manifest.push(json!({"RepoTags": [reference], "Config": config_name, "Layers": [layer_name]}));
    }
    append(&mut stubs, "manifest.json", json!(manifest).to_string().as_bytes())?;
    Ok(stubs.finish()?)
}

async fn lay_out(image: &Image, root: &Path) -> Result<()> {
    for (path, entry) in &image.entries {
        let path = root.join(path.strip_prefix("/")?);
        match entry {
            Entry::Directory => fs::create_dir_all(path)?,
            Entry::Symlink(target) => symlink(target, path)?,
            Entry::Bind(source) => disk::place(source, &path).await?,
        }
    }
    Ok(())
}

fn configuration(image: &Image, layer: &[u8]) -> Value {
    json!({
        "architecture": "amd64",
        "os": "linux",
        "config": {
            "Entrypoint": image.entrypoint,
            "Cmd": image.cmd,
            "Env": Vec::from_iter(image.env.iter().map(|(name, value)| format!("{name}={value}"))),
            "WorkingDir": image.working_dir,
            "User": image.user_name.clone().unwrap_or_else(|| format!("{}:{}", image.uid, image.gid)),
        },
        "rootfs": {"type": "layers", "diff_ids": [format!("sha256:{}", hex::encode(Sha256::digest(layer)))]},
    })
}

fn append(archive: &mut tar::Builder<impl Write>, path: &str, data: &[u8]) -> Result<()> {
    let mut header = tar::Header::new_ustar();
    header.set_entry_type(tar::EntryType::Regular);
    header.set_size(data.len() as u64);
    header.set_mode(0o644);
    Ok(archive.append_data(&mut header, path, data)?)
}
