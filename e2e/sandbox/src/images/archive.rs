//! Loads an OCI archive with uncompressed layers.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use oci_spec::image::{Descriptor, ImageConfiguration, ImageIndex, ImageManifest, MediaType};

use super::{Entry, Image, record_file};
use crate::state::State;

/// Files are kept by digest and never changed, so running containers are not disturbed. Returns the images' names.
pub fn load(state: &State, archive: &Path) -> Result<Vec<String>> {
    fs::create_dir_all(state.images())?;
    let staging = tempfile::tempdir_in(state.images())?;
    let layout = staging.path().join("layout");
    let file = File::open(archive).with_context(|| format!("cannot read {}", archive.display()))?;
    tar::Archive::new(file).unpack(&layout)?;
    let blob = |descriptor: &Descriptor| {
        let digest = descriptor.digest();
        layout.join(format!("blobs/{}/{}", digest.algorithm(), digest.digest()))
    };

    let mut references = Vec::new();
    for descriptor in ImageIndex::from_file(layout.join("index.json"))?.manifests() {
        let annotations = descriptor.annotations().as_ref();
        let reference = annotations
            .and_then(|annotations| annotations.get("io.containerd.image.name"))
            .context("the archive does not name its image")?;
        let manifest = ImageManifest::from_file(blob(descriptor))?;
        let root = state.images().join(descriptor.digest().digest());
        if !root.exists() {
            let staged = staging.path().join("root");
            for layer in manifest.layers() {
                let kind = layer.media_type();
                ensure!(*kind == MediaType::ImageLayer, "cannot unpack {kind}");
                tar::Archive::new(File::open(blob(layer))?).unpack(&staged)?;
            }
            fs::rename(staged, &root)?;
        }
        let mut image = configured(&ImageConfiguration::from_file(blob(manifest.config()))?)?;
        image.id = descriptor.digest().to_string();
        list(&root, Path::new("/"), &mut image.entries)?;
        let staged = staging.path().join("record");
        fs::write(&staged, serde_json::to_vec(&image)?)?;
        fs::rename(staged, record_file(state, reference))?;
        references.push(reference.clone());
    }
    Ok(references)
}

fn configured(configuration: &ImageConfiguration) -> Result<Image> {
    let config = configuration.config().clone().unwrap_or_default();
    let user = config.user().as_deref().filter(|user| !user.is_empty());
    let user = user.unwrap_or("0");
    let (uid, gid) = user.split_once(':').unwrap_or((user, "0"));
    let env = config.env().iter().flatten();
    Ok(Image {
        entrypoint: config.entrypoint().clone().unwrap_or_default(),
        cmd: config.cmd().clone().unwrap_or_default(),
        env: env
            .filter_map(|pair| pair.split_once('='))
            .map(|(name, value)| (name.to_owned(), value.to_owned()))
            .collect(),
        working_dir: config.working_dir().clone().filter(|dir| !dir.is_empty()),
        uid: uid.parse().context("the image's user must be a number")?,
        gid: gid.parse().context("the image's group must be a number")?,
        ..Image::default()
    })
}

/// File by file, so that a volume can be mounted in any directory.
fn list(dir: &Path, inside: &Path, entries: &mut Vec<(PathBuf, Entry)>) -> Result<()> {
    for child in fs::read_dir(dir)? {
        let child = child?;
        let (path, kind) = (inside.join(child.file_name()), child.file_type()?);
        if kind.is_dir() {
            entries.push((path.clone(), Entry::Directory));
            list(&child.path(), &path, entries)?;
        } else if kind.is_symlink() {
            entries.push((path, Entry::Symlink(fs::read_link(child.path())?)));
        } else {
            entries.push((path, Entry::Bind(child.path())));
        }
    }
    Ok(())
}
