//! Reading and writing files, with errors that name them.

use std::fs::Permissions;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};
use fs_err as fs;
use serde::de::DeserializeOwned;

pub fn read_text(directory: impl AsRef<Path>, name: &str) -> Result<String> {
    Ok(fs::read_to_string(directory.as_ref().join(name))?)
}

/// An empty file counts as absent, since that is how the downward API shows an absent annotation.
pub fn read_text_if_present(directory: impl AsRef<Path>, name: &str) -> Result<Option<String>> {
    match fs::read_to_string(directory.as_ref().join(name)) {
        Ok(text) => Ok(Some(text).filter(|text| !text.is_empty())),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error.into()),
    }
}

pub fn read_json<T: DeserializeOwned>(directory: impl AsRef<Path>, name: &str) -> Result<T> {
    read_json_if_present(&directory, name)?
        .with_context(|| format!("{} is missing", directory.as_ref().join(name).display()))
}

pub fn read_json_if_present<T: DeserializeOwned>(directory: impl AsRef<Path>, name: &str) -> Result<Option<T>> {
    let Some(text) = read_text_if_present(&directory, name)? else { return Ok(None) };
    serde_json::from_str(&text).with_context(|| format!("cannot parse {}", directory.as_ref().join(name).display()))
}

/// For a file that holds a secret: only its owner can read it.
pub fn write_private(path: impl AsRef<Path>, content: &str) -> Result<()> {
    let mut file = fs::File::create(path.as_ref())?;
    file.set_permissions(Permissions::from_mode(0o600))?;
    Ok(file.write_all(content.as_bytes())?)
}

/// Replaces a file so that a crash leaves the old content or the new. It syncs the file, and then its directory.
///
/// A file that has this content already is left alone, so that it needs no room on a full disk.
pub fn write_durably(path: &Path, content: &[u8]) -> Result<()> {
    let write = || -> io::Result<()> {
        let directory = path.parent().ok_or(ErrorKind::InvalidInput)?;
        if fs::read(path).ok().as_deref() != Some(content) {
            // The mode of any other new file, less the umask. A temporary file's default is 0600.
            let mut file =
                tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(directory)?;
            file.write_all(content)?;
            file.as_file().sync_all()?;
            file.persist(path)?;
        }
        fs::File::open(directory)?.sync_all()
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::MetadataExt;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use quorate_node_spec::Settings;

    use super::*;

    #[test]
    fn a_replaced_file_has_the_usual_mode_and_leaves_nothing_beside_it() -> Result<()> {
        let directory = tempfile::tempdir()?;
        let (plain, durable) = (directory.path().join("plain"), directory.path().join("durable"));
        fs::write(&plain, "")?;
        write_durably(&durable, b"old")?;
        write_durably(&durable, b"new")?;
        assert_eq!(fs::metadata(&durable)?.permissions(), fs::metadata(&plain)?.permissions());
        assert_eq!(fs::read_dir(directory.path())?.count(), 2);
        Ok(())
    }

    #[test]
    fn a_file_is_replaced_only_if_it_differs() -> Result<()> {
        let directory = tempfile::tempdir()?;
        let path = directory.path().join("myid");
        write_durably(&path, b"1")?;
        for (content, is_replaced) in [(b"1", false), (b"2", true)] {
            let before = fs::metadata(&path)?.ino();
            write_durably(&path, content)?;
            assert_eq!(fs::metadata(&path)?.ino() != before, is_replaced);
        }
        Ok(())
    }

    #[test]
    fn a_private_file_is_private_even_if_it_was_there_before() -> Result<()> {
        let directory = tempfile::tempdir()?;
        let path = directory.path().join("key");
        fs::write(&path, "a longer one")?;
        write_private(&path, "new")?;
        assert_eq!((fs::metadata(&path)?.mode() & 0o777, fs::read_to_string(&path)?), (0o600, "new".to_owned()));
        Ok(())
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 32,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn a_file_reads_back_and_a_cut_one_is_named_but_not_quoted(
            settings in prop::collection::btree_map("(?s:.){0,4}", "s3cret(?s:.){0,4}", 0..3),
        ) {
            let directory = tempfile::tempdir()?;
            let (path, whole) = (directory.path().join("kept.json"), serde_json::to_vec(&settings)?);
            let read = || read_json_if_present::<Settings>(&directory, "kept.json").map_err(|error| format!("{error:#}"));
            for cut in 1..whole.len() {
                fs::write(&path, &whole[..cut])?;
                prop_assert!(read().is_err_and(|error| error.contains("kept.json") && !error.contains("s3cret")));
            }
            write_durably(&path, &whole).unwrap();
            prop_assert_eq!(read(), Ok(Some(settings)));
        }
    }
}
