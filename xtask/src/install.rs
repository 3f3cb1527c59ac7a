//! Puts Quorate on a cluster.

use anyhow::Result;

use crate::cargo::{self, Profile};
use crate::cluster::Cluster;
use crate::process::{Checked, step};
use crate::{glibc, image, paths};

/// Builds, starts the cluster unless it runs, and installs or upgrades the chart.
pub fn install(cluster: &'static dyn Cluster, profile: Profile) -> Result<()> {
    glibc::require()?;
    // The sandbox is always a debug build.
    cargo::build(Profile::Debug)?;
    if let Profile::Release = profile {
        cargo::build(profile)?;
    }

    step("Packing the image");
    let (image, next) = (image::pack(profile, image::TAG)?, image::pack(profile, image::NEXT_TAG)?);
    cluster.run_with(&[&image.archive, &next.archive])?;

    step("Installing the chart");
    cluster
        .client("helm")?
        .args(["upgrade", "--install", "quorate"])
        .arg(paths::root().join("charts/quorate"))
        .args(["--namespace", "quorate", "--create-namespace"])
        .args(["--wait", "--reset-values", "--hide-notes"])
        .arg(format!("--set=image.repository={}", image::REPOSITORY))
        .arg(format!("--set=image.tag={}", image::TAG))
        // The tag never changes, so this is what restarts the operator after a rebuild.
        .arg("--set-string")
        .arg(format!("podAnnotations.image-digest={}", image.digest))
        .run()?;
    ["default", "quorate"].into_iter().try_for_each(|namespace| cluster.admit(namespace))
}
