//! A plugin's directory. Only jars are written to it, side by side, so no path from an archive or an image is ever followed.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use fs_err as fs;

/// For each plugin.
#[derive(Clone, Copy)]
pub struct Limits {
    pub download_bytes: u64,
    pub unpacked_bytes: u64,
    /// Of an archive, or jars of an image.
    pub entries: usize,
}

pub const LIMITS: Limits = Limits { download_bytes: 256 << 20, unpacked_bytes: 512 << 20, entries: 10_000 };
/// Leaves room for a number before the name, within the 255 bytes that file systems take.
const LONGEST_NAME: usize = 200;

impl Limits {
    pub fn check_bytes(&self, bytes: u64) -> Result<()> {
        let limit = self.unpacked_bytes;
        ensure!(bytes <= limit, "it unpacks to more than the limit of {} MiB: make it smaller", limit >> 20);
        Ok(())
    }

    pub fn check_entries(&self, entries: usize) -> Result<()> {
        ensure!(entries <= self.entries, "it has more than the limit of {} entries: pack only the jars", self.entries);
        Ok(())
    }
}

pub struct Jars {
    directory: PathBuf,
    pub limits: Limits,
    count: usize,
    bytes: u64,
}

/// The directory `name` appears in `root` only once it is complete, so a container that starts again finds its work done.
pub fn install(root: &Path, name: &str, limits: Limits, fill: impl FnOnce(&mut Jars) -> Result<()>) -> Result<()> {
    let (complete, partial) = (root.join(name), root.join(format!("{name}.partial")));
    if complete.exists() {
        return Ok(());
    }
    let _ = fs::remove_dir_all(&partial);
    fs::create_dir_all(&partial)?;
    let mut jars = Jars { directory: partial.clone(), limits, count: 0, bytes: 0 };
    if let Err(error) = fill(&mut jars) {
        let _ = fs::remove_dir_all(&partial);
        return Err(error);
    }
    ensure!(jars.count > 0, "it has no jar: name a source that has the plugin's jars");
    fs::rename(&partial, &complete)?;
    eprintln!("quorate: installed the plugin {name}. Its jars: {}", jars.count);
    Ok(())
}

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// macOS packs a file's attributes as `._<name>`.
pub fn is_jar(path: &str) -> bool {
    path.to_ascii_lowercase().ends_with(".jar") && !file_name(path).starts_with("._")
}

impl Jars {
    pub fn add(&mut self, path: &str, content: impl Read) -> Result<()> {
        self.count += 1;
        self.limits.check_entries(self.count)?;
        let name = plain_name(path);
        let mut target = self.directory.join(&name);
        if target.exists() {
            // No plain name has a tilde.
            target.set_file_name(format!("{}~{name}", self.count));
        }
        // An archive may understate a size, so the bytes are counted as they come.
        let room = self.limits.unpacked_bytes - self.bytes;
        self.bytes += io::copy(&mut content.take(room + 1), &mut fs::File::create(target)?)?;
        self.limits.check_bytes(self.bytes)
    }
}

/// A colon in a name would split the class path.
fn plain_name(path: &str) -> String {
    let name = file_name(path);
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let plain = |c: char| if c.is_ascii_alphanumeric() || "._-".contains(c) { c } else { '_' };
    format!("{}.jar", String::from_iter(stem.chars().take(LONGEST_NAME).map(plain)))
}

/// The names of the jars that `fill` installs, or why it is refused.
#[cfg(test)]
pub fn installed(limits: Limits, fill: impl FnOnce(&mut Jars) -> Result<()>) -> Result<String, String> {
    let root = tempfile::tempdir().map_err(|error| error.to_string())?;
    let outcome = install(root.path(), "p", limits, fill).map_err(|error| format!("{error:#}"));
    assert_eq!(root.path().join("p").exists(), outcome.is_ok());
    outcome?;
    let files = fs::read_dir(root.path().join("p")).map_err(|error| error.to_string())?;
    let mut names = Vec::from_iter(files.flatten().map(|file| file.file_name().to_string_lossy().into_owned()));
    names.sort();
    Ok(names.join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_jar_gets_a_plain_name_of_its_own() {
        let paths = ["lib/a.jar", "other/a.jar", "b:c d.JAR"];
        let names = installed(LIMITS, |jars| paths.iter().try_for_each(|path| jars.add(path, io::empty())));
        assert_eq!(names.as_deref(), Ok("2~a.jar a.jar b_c_d.jar"));
    }

    #[test]
    fn a_jar_that_never_ends_is_cut_off_at_the_limit() {
        let limits = Limits { unpacked_bytes: 1 << 20, ..LIMITS };
        let refusal = installed(limits, |jars| jars.add("a.jar", io::repeat(0))).unwrap_err();
        assert!(refusal.contains("limit of 1 MiB"), "{refusal}");
    }
}
