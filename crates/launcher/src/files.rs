//! Reading and writing files, with errors that name them.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;

pub fn read_text(directory: impl AsRef<Path>, name: &str) -> Result<String> {
    let path = directory.as_ref().join(name);
    fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))
}

/// An empty file counts as absent, since that is how the downward API shows an absent annotation.
pub fn read_text_if_present(directory: impl AsRef<Path>, name: &str) -> Result<Option<String>> {
    let path = directory.as_ref().join(name);
    match fs::read_to_string(&path) {
        Ok(text) => Ok(Some(text).filter(|text| !text.is_empty())),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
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

/// For a file that is written anew at every start.
pub fn write(path: &str, content: &str) -> Result<()> {
    fs::write(path, content).with_context(|| format!("cannot write {path}"))
}

/// Replaces a file so that a crash leaves the old content or the new.
pub fn write_durably(path: &Path, content: &[u8]) -> Result<()> {
    let partial = path.with_extension("partial");
    let write = || {
        let mut file = fs::File::create(&partial)?;
        file.write_all(content)?;
        file.sync_all()?;
        fs::rename(&partial, path)?;
        path.parent().map_or(Ok(()), |directory| fs::File::open(directory)?.sync_all())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use quorate_node_spec::Settings;

    use super::*;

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
