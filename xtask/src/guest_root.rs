//! The guest's kernel and programs. Its containerd and runc would take over the host, so nothing in here runs outside QEMU.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

use crate::process::{Checked, step};
use crate::{debian, paths, tools};

const RELEASE: &str = "trixie";
/// A mirror keeps only the latest patch of each.
const PACKAGES: [&str; 11] = [
    "linux-image-cloud-amd64=6.12.*",
    "containerd=1.7.*",
    "runc=1.1.*",
    "containernetworking-plugins=1.1.*",
    "iptables",
    "busybox-static",
    "kmod",
    // The kubelet checks and mounts volumes with these.
    "e2fsprogs",
    "mount",
    "util-linux",
    // The smallest that satisfies the kernel's package. The guest boots without one.
    "tiny-initramfs",
];
/// What the packages' scripts would have made.
const LINKS: [(&str, &str); 9] = [
    ("bin", "usr/bin"),
    ("sbin", "usr/sbin"),
    ("lib", "usr/lib"),
    ("lib64", "usr/lib64"),
    ("var/run", "../run"),
    ("usr/sbin/iptables", "xtables-nft-multi"),
    ("usr/sbin/iptables-save", "xtables-nft-multi"),
    ("usr/sbin/iptables-restore", "xtables-nft-multi"),
    ("usr/bin/sh", "busybox"),
];

/// The root's directory, made on demand. The kernel is `vmlinuz` in it.
pub fn directory() -> Result<PathBuf> {
    let pins = hex::encode(&Sha256::digest(format!("{RELEASE} {PACKAGES:?} {LINKS:?}"))[..6]);
    let dir = paths::cache()?.join(format!("guest-{pins}"));
    let root = dir.join("root");
    paths::fill_once(&dir, || {
        tools::require("depmod", "install it (Debian: kmod)")?;
        step(format!("Unpacking the guest's packages in {}", root.display()));
        debian::unpack(RELEASE, &PACKAGES, &root)?;
        fs::create_dir_all(root.join("var"))?;
        for (link, target) in LINKS {
            symlink(target, root.join(link)).with_context(|| format!("cannot make the guest's /{link}"))?;
        }
        prepare_kernel(&root)
    })?;
    Ok(root)
}

fn prepare_kernel(root: &Path) -> Result<()> {
    let modules = fs::read_dir(root.join("usr/lib/modules"))?.next().context("the kernel has no modules")??;
    let version = modules.file_name();
    symlink(format!("boot/vmlinuz-{}", version.display()), root.join("vmlinuz"))?;
    Command::new("depmod").env("PATH", tools::search_path()?).arg("--basedir").arg(root).arg(version).read().map(drop)
}
