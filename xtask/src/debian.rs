//! Debian's packages, unpacked in a directory. Nothing is installed, and none of their programs or scripts runs.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::process::Checked;
use crate::tools;

const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";
/// Names another mirror than the one in the system's apt sources.
const MIRROR_VARIABLE: &str = "QUORATE_DEBIAN_MIRROR";

/// Also unpacks what they depend on.
pub fn unpack(release: &str, packages: &[&str], root: &Path) -> Result<()> {
    for tool in ["apt-get", "dpkg-deb"] {
        tools::require(tool, "the guest is made of Debian's packages (Debian: apt and dpkg)")?;
    }
    ensure!(Path::new(KEYRING).exists(), "{KEYRING} is missing: install it (Debian: debian-archive-keyring)");
    let apt = root.with_added_extension("apt");
    for dir in ["lists/partial", "archives/partial", "empty"] {
        fs::create_dir_all(apt.join(dir))?;
    }
    fs::write(apt.join("status"), "")?;
    fs::write(apt.join("sources.list"), format!("deb [signed-by={KEYRING}] {} {release} main\n", mirror()?))?;
    fs::write(apt.join("apt.conf"), configuration(&apt))?;
    let apt_get = |words: &[&str]| Command::new("apt-get").arg("-c").arg(apt.join("apt.conf")).args(words).read();
    apt_get(&["update", "--error-on=any"])?;
    apt_get(&[&["install", "--download-only", "--no-install-recommends", "--yes"], packages].concat())?;

    for entry in fs::read_dir(apt.join("archives"))? {
        let package = entry?.path();
        if package.extension().is_some_and(|extension| extension == "deb") {
            Command::new("dpkg-deb").arg("--extract").args([&package, root]).read()?;
        }
    }
    Ok(fs::remove_dir_all(apt)?)
}

/// It is read after the system's own, so a proxy still applies. The system's hooks would act on the system's files.
fn configuration(dir: &Path) -> String {
    let dir = dir.display();
    format!(
        r#"#clear APT::Update;
#clear APT::Default-Release;
#clear APT::Architectures;
#clear DPkg;
Acquire::Languages "none";
Dir::Cache "{dir}";
Dir::Cache::Archives "{dir}/archives";
Dir::State "{dir}";
Dir::State::Lists "{dir}/lists";
Dir::State::Status "{dir}/status";
Dir::Etc::SourceList "{dir}/sources.list";
Dir::Etc::SourceParts "{dir}/empty";
Dir::Etc::Preferences "{dir}/status";
Dir::Etc::PreferencesParts "{dir}/empty";
"#
    )
}

fn mirror() -> Result<String> {
    if let Ok(chosen) = std::env::var(MIRROR_VARIABLE) {
        return Ok(chosen);
    }
    let known = Command::new("apt-get").args(["indextargets", "--format", "$(REPO_URI)", "Label: Debian"]).read()?;
    known.lines().next().map(str::to_owned).with_context(|| {
        format!("apt knows no mirror of Debian: run `apt-get update`, or set {MIRROR_VARIABLE} to a mirror's URL")
    })
}
