//! Takes the jars out of a download. Its content tells its format, since a URL need not end in a file's name.

use std::io::{BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use flate2::read::MultiGzDecoder;
use fs_err::File;
use zip::ZipArchive;

use crate::jars::{Jars, Limits, is_jar};

const DAMAGED: &str = "its archive cannot be read";
/// How much of an entry's name a message shows.
const LONGEST_SHOWN: usize = 100;

pub fn unpack(file: &Path, jars: &mut Jars) -> Result<()> {
    let mut magic = Vec::new();
    File::open(file)?.take(2).read_to_end(&mut magic)?;
    match magic[..] {
        [0x1f, 0x8b] => unpack_tgz(file, jars),
        [b'P', b'K'] => unpack_zip(file, jars),
        _ => bail!("it is not a jar, a .tgz or a .zip: give the URL of one"),
    }
}

/// Checks each entry before it is read, whether it is a jar or not.
struct Inspector {
    limits: Limits,
    entries: usize,
    bytes: u64,
}

impl Inspector {
    fn new(limits: Limits) -> Self {
        Self { limits, entries: 0, bytes: 0 }
    }

    fn admit(&mut self, path: &str, is_plain: bool, size: u64) -> Result<()> {
        self.entries += 1;
        self.limits.check_entries(self.entries)?;
        let shown = String::from_iter(path.chars().take(LONGEST_SHOWN));
        let escapes = path.starts_with(['/', '\\']) || path.split(['/', '\\']).any(|part| part == "..");
        ensure!(!escapes, "its entry {shown:?} leads out of the archive: do not trust it, or pack it again");
        ensure!(is_plain, "its entry {shown:?} is a link or a special file: pack only files and directories");
        self.bytes = self.bytes.saturating_add(size);
        self.limits.check_bytes(self.bytes)
    }
}

fn unpack_tgz(file: &Path, jars: &mut Jars) -> Result<()> {
    // This also bounds what no entry accounts for, such as a long name.
    let most = jars.limits.unpacked_bytes + 1;
    let mut archive = tar::Archive::new(MultiGzDecoder::new(File::open(file)?).take(most));
    let outcome = read_tar(&mut archive, jars);
    jars.limits.check_bytes(most - archive.into_inner().limit())?;
    outcome
}

fn read_tar(archive: &mut tar::Archive<impl Read>, jars: &mut Jars) -> Result<()> {
    let mut inspector = Inspector::new(jars.limits);
    for entry in archive.entries().context(DAMAGED)? {
        let entry = entry.context(DAMAGED)?;
        let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let kind = entry.header().entry_type();
        inspector.admit(&path, kind.is_file() || kind.is_dir() || kind.is_pax_global_extensions(), entry.size())?;
        if kind.is_file() && is_jar(&path) {
            jars.add(&path, entry)?;
        }
    }
    Ok(())
}

fn unpack_zip(file: &Path, jars: &mut Jars) -> Result<()> {
    let mut archive = ZipArchive::new(BufReader::new(File::open(file)?)).context(DAMAGED)?;
    if is_itself_a_jar(archive.file_names_raw()) {
        return jars.add("plugin.jar", File::open(file)?);
    }
    let mut inspector = Inspector::new(jars.limits);
    for index in 0..archive.len() {
        let entry = archive.by_index(index).context(DAMAGED)?;
        let path = String::from_utf8_lossy(entry.name_raw()).into_owned();
        inspector.admit(&path, !entry.is_symlink(), entry.size())?;
        if entry.is_file() && is_jar(&path) {
            jars.add(&path, entry)?;
        }
    }
    Ok(())
}

/// A jar is a zip too, and can have other jars among its resources.
fn is_itself_a_jar<'a>(names: impl Iterator<Item = &'a [u8]>) -> bool {
    let (mut has_manifest, mut has_classes, mut has_jars) = (false, false, false);
    for name in names.map(String::from_utf8_lossy) {
        has_manifest |= name == "META-INF/MANIFEST.MF";
        has_classes |= name.ends_with(".class");
        has_jars |= is_jar(&name);
    }
    if has_jars { has_manifest && has_classes } else { has_manifest || has_classes }
}

#[cfg(test)]
pub mod tests {
    use std::io::{Cursor, Write};

    use flate2::Compression;
    use flate2::write::GzEncoder;
    use tar::EntryType;
    use zip::write::SimpleFileOptions;

    use super::*;
    use crate::jars::{LIMITS, installed};

    const SMALL: Limits = Limits { unpacked_bytes: 1 << 20, entries: 4, ..LIMITS };
    /// In place of an entry's size.
    const LINK: usize = usize::MAX;

    pub fn tgz(entries: &[(&str, usize)]) -> Vec<u8> {
        let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
        for &(path, size) in entries {
            let (kind, size) = if size == LINK { (EntryType::Symlink, 0) } else { (EntryType::Regular, size) };
            let mut header = tar::Header::new_gnu();
            // `set_path` refuses the paths that are to be tested.
            header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
            header.set_entry_type(kind);
            header.set_size(size as u64);
            header.set_cksum();
            archive.append(&header, vec![0; size].as_slice()).unwrap();
        }
        archive.into_inner().unwrap().finish().unwrap()
    }

    fn zipped(entries: &[(&str, usize)]) -> Vec<u8> {
        let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for &(path, size) in entries {
            if size == LINK {
                archive.add_symlink(path, "target", SimpleFileOptions::default()).unwrap();
            } else {
                archive.start_file(path, SimpleFileOptions::default()).unwrap();
                archive.write_all(&vec![0; size]).unwrap();
            }
        }
        archive.finish().unwrap().into_inner()
    }

    /// The jars' names, or else the refusal.
    fn unpacked(content: &[u8]) -> String {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(content).unwrap();
        installed(SMALL, |jars| unpack(file.path(), jars)).unwrap_or_else(|refusal| refusal)
    }

    #[test]
    fn either_format_gives_its_jars_or_is_refused_with_the_cause() {
        let cases: [(&[(&str, usize)], &str); 9] = [
            (&[("p/a.jar", 9), ("p/lib/b.jar", 9), ("p/README", 9), ("p/._a.jar", 9)], "a.jar b.jar"),
            (&[("README", 9)], "it has no jar"),
            (&[("a.jar", 9), ("p/../../b.jar", 9)], r#"its entry "p/../../b.jar" leads out of the archive"#),
            (&[("/etc/passwd", 9)], r#"its entry "/etc/passwd" leads out of the archive"#),
            (&[("lib", LINK), ("lib/a.jar", 9)], r#"its entry "lib" is a link or a special file"#),
            (&[("a.jar", 2 << 20)], "it unpacks to more than the limit of 1 MiB"),
            (&[("a.jar", 600_000), ("b.jar", 600_000)], "it unpacks to more than the limit of 1 MiB"),
            (&[("a.jar", 9), ("zeros", 2 << 20)], "it unpacks to more than the limit of 1 MiB"),
            (&[("a", 0), ("b", 0), ("c", 0), ("d", 0), ("e.jar", 9)], "it has more than the limit of 4 entries"),
        ];
        for (entries, expected) in cases {
            for (format, content) in [("tgz", tgz(entries)), ("zip", zipped(entries))] {
                assert_eq!(unpacked(&content).split(':').next(), Some(expected), "{format} of {entries:?}");
            }
        }
    }

    #[test]
    fn a_jar_is_taken_whole_however_many_classes_it_has() {
        let manifest = ("META-INF/MANIFEST.MF", 9);
        let classes = ["A.class", "B.class", "C.class", "D.class", "E.class"].map(|name| (name, 9));
        assert_eq!(unpacked(&zipped(&classes)), "plugin.jar");
        assert_eq!(unpacked(&zipped(&[manifest, classes[0], ("inner.jar", 9)])), "plugin.jar");
        assert_eq!(unpacked(&zipped(&[manifest, ("inner.jar", 9)])), "inner.jar");
    }

    #[test]
    fn what_is_no_archive_is_refused() {
        assert!(unpacked(b"<html>Sign in</html>").starts_with("it is not a jar"));
        assert!(unpacked(b"").starts_with("it is not a jar"));
        assert!(unpacked(b"PK, and then nothing of a zip").starts_with(DAMAGED));
        assert!(unpacked(b"\x1f\x8b, and then nothing of a gzip").starts_with(DAMAGED));
    }
}
