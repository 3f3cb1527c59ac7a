//! Writes a set of files so that they change together, by the kubelet's `..data` symlink.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::state::swap_symlink;

#[derive(Clone, PartialEq)]
pub struct File {
    pub content: Vec<u8>,
    pub mode: u32,
}

pub type Files = BTreeMap<String, File>;

pub struct DataDir {
    path: PathBuf,
    written: Option<Files>,
}

impl DataDir {
    pub fn new(path: PathBuf) -> Self {
        Self { path, written: None }
    }

    pub fn write(&mut self, files: Files) -> Result<()> {
        if self.written.as_ref() == Some(&files) {
            return Ok(());
        }
        let version = jiff::Timestamp::now().strftime("..%Y_%m_%d_%H_%M_%S.%N");
        let version = version.to_string();
        let dir = self.path.join(&version);
        fs::create_dir_all(&dir)?;
        for (name, file) in &files {
            let path = dir.join(name);
            fs::create_dir_all(path.parent().unwrap_or(&dir))?;
            fs::write(&path, &file.content)?;
            fs::set_permissions(path, fs::Permissions::from_mode(file.mode))?;
        }

        let data = self.path.join("..data");
        let old_version = fs::read_link(&data);
        swap_symlink(version, &data)?;
        let wanted = top_level(&files);
        let old = self.written.as_ref().map(top_level).unwrap_or_default();
        for name in &wanted {
            if !self.path.join(name).is_symlink() {
                symlink(Path::new("..data").join(name), self.path.join(name))?;
            }
        }
        for name in old.difference(&wanted) {
            fs::remove_file(self.path.join(name))?;
        }
        self.written = Some(files);
        if let Ok(old_version) = old_version {
            fs::remove_dir_all(self.path.join(old_version))?;
        }
        Ok(())
    }
}

fn top_level(files: &Files) -> BTreeSet<&str> {
    let names = files.keys().filter_map(|name| name.split('/').next());
    names.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn files(names: [&str; 2], content: &str) -> Files {
        let file = File { content: content.into(), mode: 0o644 };
        names.map(|name| (name.to_owned(), file.clone())).into()
    }

    #[test]
    fn an_update_replaces_adds_and_removes_through_the_symlink() {
        let dir = tempfile::tempdir().unwrap();
        let path = |name| dir.path().join(name);
        let mut data = DataDir::new(dir.path().into());
        data.write(files(["kept", "gone"], "1")).unwrap();
        data.write(files(["kept", "sub/new"], "2")).unwrap();
        assert_eq!(fs::read_link(path("kept")).unwrap(), Path::new("..data/kept"));
        assert_eq!(fs::read_to_string(path("kept")).unwrap(), "2");
        assert_eq!(fs::read_to_string(path("sub/new")).unwrap(), "2");
        assert!(!path("gone").is_symlink());
    }
}
