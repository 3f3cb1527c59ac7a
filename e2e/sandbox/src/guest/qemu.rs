//! The virtual machine. It is emulated, and so needs no rights on the host.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result};
use tokio::process::{Child, Command};

use super::NODE;
use super::config::INIT;
use crate::network::{GUEST_ADDRESS, GUEST_LINK, GUEST_POD_RANGE, NODE_ADDRESS};
use crate::state::State;

/// What init sends to each serial port.
const LOGS: [&str; 4] = ["console", "containerd", "kubelet", "kube-proxy"];

pub fn start(state: &State, kernel: &Path, root: &Path, volumes: &[PathBuf]) -> Result<Child> {
    let mut qemu = Command::new("qemu-system-x86_64");
    qemu.args(["-nodefaults", "-no-user-config", "-no-reboot", "-display", "none"]);
    qemu.args(["-accel", "tcg", "-machine", "q35", "-m", "4096"]);
    // The guest's clock follows its work, so that a busy host makes no probe time out.
    qemu.args(["-smp", "1", "-icount", "shift=0,sleep=on"]);
    // The kernel hands init the words that it does not know, as variables.
    qemu.arg("-kernel").arg(kernel).arg("-append").arg(format!(
        "root=/dev/nvme0n1 rootwait rw init=/{INIT} console=ttyS0 panic=-1 mitigations=off QUORATE_GUEST=yes \
         NODE={NODE} ADDRESS={GUEST_ADDRESS}/16 GATEWAY={NODE_ADDRESS} PODS={GUEST_POD_RANGE}"
    ));
    // Only NVMe is built into the kernel.
    qemu.args(["-drive", &drive(root, "if=none,id=root"), "-device", "nvme,drive=root,serial=root"]);
    for volume in volumes {
        qemu.args(["-drive", &drive(volume, "if=virtio")]);
    }
    qemu.args(["-netdev", &format!("tap,id=net,ifname={GUEST_LINK},script=no,downscript=no")]);
    qemu.args(["-device", "virtio-net-pci,netdev=net,romfile="]);
    for log in LOGS {
        qemu.args(["-serial", &format!("file:{}/{log}.log", state.logs().display())]);
    }
    // Standard output carries requests to the supervisor.
    qemu.stdin(Stdio::null()).stdout(Stdio::null()).spawn().context("cannot start QEMU")
}

fn drive(file: &Path, options: &str) -> String {
    format!("file={},format=raw,cache=unsafe,{options}", file.to_string_lossy().replace(',', ",,"))
}
