//! Quorate's image, as a reproducible OCI archive.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use oci_spec::image::{ANNOTATION_REF_NAME, Arch, MediaType};
use pem::Pem;
use quorate_node_spec::path::IMAGE_JMX_AGENT;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use webpki_root_certs::TLS_SERVER_ROOT_CERTS;

use crate::cargo::{self, Profile};
use crate::{connect_fixtures, elf, maven, paths, test_plugins};

pub const REPOSITORY: &str = "quorate";
pub const TAG: &str = "dev";
/// The same files under another digest, to test an upgrade of the operator.
pub const NEXT_TAG: &str = "next";

const ENTRYPOINT: &str = "quorate-operator";
pub const BINARIES: [&str; 6] = [
    "quorate-operator",
    "quorate-launcher",
    "quorate-plugin-installer",
    "quorate-canary",
    "quorate-admin-server",
    "quorate-exporter",
];

const JMX_AGENT_SHA256: &str = "7d61f737fd661610ccc14aea79764faa1ea94a340cbc8f0029b3d2edea3d80c1";

/// Plays a mesh's containers in the end-to-end suite. The name of the binary and of its image.
const STAND_IN: &str = "quorate-stand-in";

pub struct Image {
    pub archive: PathBuf,
    pub digest: String,
}

/// Packs binaries that are already built.
pub fn pack(profile: Profile, tag: &str) -> Result<Image> {
    pack_from(&cargo::directory(profile), &BINARIES, tag)
}

pub fn pack_from(directory: &Path, binaries: &[&str], tag: &str) -> Result<Image> {
    let mut layer = layer(directory, binaries)?;
    let agent = fs::read(maven::jmx_agent()?)?;
    ensure!(hex::encode(Sha256::digest(&agent)) == JMX_AGENT_SHA256, "the JMX exporter is not the jar that is pinned");
    append(&mut layer, IMAGE_JMX_AGENT.trim_start_matches('/'), 0o644, &agent)?;
    // For exporting traces over TLS.
    let roots = TLS_SERVER_ROOT_CERTS.iter().map(|root| Pem::new("CERTIFICATE", root.to_vec()));
    append(
        &mut layer,
        "etc/ssl/certs/ca-certificates.crt",
        0o644,
        pem::encode_many(&Vec::from_iter(roots)).as_bytes(),
    )?;
    store(&layer.into_inner()?, REPOSITORY, ENTRYPOINT, tag)
}

pub fn pack_stand_in() -> Result<Image> {
    store(&layer(&cargo::directory(Profile::Debug), &[STAND_IN])?.into_inner()?, STAND_IN, STAND_IN, TAG)
}

pub fn pack_plugin() -> Result<Image> {
    pack_jar(&test_plugins::directory()?, test_plugins::TIERING_JAR, "quorate-tiering")
}

pub fn pack_ticker() -> Result<Image> {
    pack_jar(&connect_fixtures::prepare()?, connect_fixtures::TICKER_JAR, "quorate-ticker")
}

/// It has one jar, and no program for its entry point to name.
fn pack_jar(directory: &Path, jar: &str, repository: &str) -> Result<Image> {
    let mut layer = tar::Builder::new(Vec::new());
    append(&mut layer, &format!("lib/{jar}"), 0o644, &fs::read(directory.join(jar))?)?;
    store(&layer.into_inner()?, repository, "nothing", TAG)
}

fn store(layer: &[u8], repository: &str, entrypoint: &str, tag: &str) -> Result<Image> {
    let dir = paths::state().join("images");
    fs::create_dir_all(&dir)?;
    let archive = dir.join(format!("{repository}-{tag}.tar"));
    let digest = write_archive(File::create(&archive)?, layer, repository, entrypoint, tag)?;
    Ok(Image { archive, digest })
}

fn layer(directory: &Path, binaries: &[&str]) -> Result<tar::Builder<Vec<u8>>> {
    let mut layer = tar::Builder::new(Vec::new());
    for name in binaries {
        let path = directory.join(name);
        let binary = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        ensure!(
            elf::is_static(&binary)?,
            "{name} is dynamically linked, and the image has no libc. RUSTFLAGS replaces the flags \
             in .cargo/config.toml: unset it, or add `-C target-feature=+crt-static` to it"
        );
        append(&mut layer, name, 0o755, &binary)?;
    }
    Ok(layer)
}

/// Returns the manifest's digest.
fn write_archive(output: impl Write, layer: &[u8], repository: &str, entrypoint: &str, tag: &str) -> Result<String> {
    let mut archive = tar::Builder::new(output);
    let layer = append_blob(&mut archive, MediaType::ImageLayer, layer)?;
    let config = json!({
        "architecture": Arch::default(),
        "os": "linux",
        "config": {
            "Entrypoint": [format!("/{entrypoint}")],
            "User": "65532:65532",
            "Labels": {
                "org.opencontainers.image.title": repository,
                "org.opencontainers.image.version": tag,
                "org.opencontainers.image.licenses": env!("CARGO_PKG_LICENSE"),
            },
        },
        "rootfs": {"type": "layers", "diff_ids": [layer["digest"]]},
    });
    let config = append_blob(&mut archive, MediaType::ImageConfig, &encode(config))?;
    let manifest = encode(json!({
        "schemaVersion": 2,
        "mediaType": MediaType::ImageManifest,
        "config": config,
        "layers": [layer],
    }));
    let mut descriptor = append_blob(&mut archive, MediaType::ImageManifest, &manifest)?;
    descriptor["annotations"] = json!({
        "io.containerd.image.name": format!("docker.io/library/{repository}:{tag}"),
        ANNOTATION_REF_NAME: tag,
    });
    let index = json!({
        "schemaVersion": 2,
        "mediaType": MediaType::ImageIndex,
        "manifests": [descriptor],
    });
    append(&mut archive, "index.json", 0o644, &encode(index))?;
    let layout = json!({"imageLayoutVersion": "1.0.0"});
    append(&mut archive, "oci-layout", 0o644, &encode(layout))?;
    archive.finish()?;
    Ok(format!("sha256:{}", hex::encode(Sha256::digest(manifest))))
}

/// Sorted, so that serde_json's features cannot change a digest.
fn encode(mut document: Value) -> Vec<u8> {
    document.sort_all_objects();
    document.to_string().into_bytes()
}

/// Returns the blob's descriptor.
fn append_blob(tar: &mut tar::Builder<impl Write>, kind: MediaType, data: &[u8]) -> Result<Value> {
    let hash = hex::encode(Sha256::digest(data));
    append(tar, &format!("blobs/sha256/{hash}"), 0o644, data)?;
    Ok(json!({"mediaType": kind, "digest": format!("sha256:{hash}"), "size": data.len()}))
}

fn append(tar: &mut tar::Builder<impl Write>, path: &str, mode: u32, data: &[u8]) -> Result<()> {
    let mut header = tar::Header::new_ustar();
    header.set_entry_type(tar::EntryType::Regular);
    header.set_size(data.len() as u64);
    header.set_mode(mode);
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(0);
    Ok(tar.append_data(&mut header, path, data)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn packed(layer: &[u8], tag: &str) -> (String, Vec<u8>) {
        let mut bytes = Vec::new();
        (write_archive(&mut bytes, layer, REPOSITORY, ENTRYPOINT, tag).unwrap(), bytes)
    }

    #[test]
    fn the_archive_depends_on_files_and_tag_alone() {
        assert_eq!(packed(b"one", TAG), packed(b"one", TAG));
        assert_ne!(packed(b"one", TAG).0, packed(b"two", TAG).0);
        assert_ne!(packed(b"one", TAG).0, packed(b"one", NEXT_TAG).0);
    }
}
