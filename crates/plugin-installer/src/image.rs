//! Finds the jars in the image that this container runs.

use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result};
use fs_err as fs;

use crate::jars::{Jars, is_jar};

/// What the runtime and Quorate mount over an image.
const MOUNTED: [&str; 4] = ["dev", "proc", "quorate", "sys"];

/// Copies the jar or the directory at `path`, or else every jar under `root`.
pub fn copy(root: &Path, path: Option<&Path>, jars: &mut Jars) -> Result<()> {
    let start = path.unwrap_or(root);
    let found = fs::metadata(start).context("correct its path")?;
    if found.is_file() {
        return copy_if_jar(start, jars);
    }
    let mut directories = vec![start.to_owned()];
    while let Some(directory) = directories.pop() {
        let mut entries = match fs::read_dir(&directory).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
            // Most base images have directories that only root can read.
            Err(error) if path.is_none() && error.kind() == ErrorKind::PermissionDenied => continue,
            entries => entries.context("make it readable for the pod's user")?,
        };
        entries.sort_by_key(fs::DirEntry::file_name);
        for entry in entries {
            let path = entry.path();
            // A link to a directory is not followed, as it could form a cycle.
            if !entry.file_type()?.is_dir() {
                copy_if_jar(&path, jars)?;
            } else if MOUNTED.iter().all(|name| path != root.join(name)) {
                directories.push(path);
            }
        }
    }
    Ok(())
}

fn copy_if_jar(path: &Path, jars: &mut Jars) -> Result<()> {
    let name = path.to_string_lossy();
    if !is_jar(&name) || !path.is_file() {
        return Ok(());
    }
    jars.add(&name, fs::File::open(path).context("make it readable for the pod's user")?)
}

#[test]
fn the_jars_under_the_path_are_copied_and_nothing_that_is_mounted() -> Result<()> {
    use crate::jars::{LIMITS, installed};

    let image = tempfile::tempdir()?;
    let root = image.path();
    for file in ["top.jar", "lib/a.jar", "lib/more/b.jar", "docs/README", "quorate/plugins/other/c.jar"] {
        let path = root.join(file);
        fs::create_dir_all(path.parent().context("no parent")?)?;
        fs::write(path, "")?;
    }
    std::os::unix::fs::symlink(root, root.join("lib/cycle"))?;
    for (path, expected) in [
        (None, "a.jar b.jar top.jar"),
        (Some("lib"), "a.jar b.jar"),
        (Some("lib/more/b.jar"), "b.jar"),
        (Some("docs"), "it has no jar"),
        (Some("missing"), "correct its path"),
    ] {
        let path = path.map(|path| root.join(path));
        let outcome = installed(LIMITS, |jars| copy(root, path.as_deref(), jars)).unwrap_or_else(|refusal| refusal);
        assert_eq!(outcome.split(':').next(), Some(expected), "{path:?}");
    }
    Ok(())
}
