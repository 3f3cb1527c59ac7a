//! Users' files, read as kubectl reads them. A file may hold a Secret, so no error quotes one.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use quorate_kafka_config::spelling::integer;
use serde_json::Value;
use serde_saphyr::{Error, Spanned};

const MOST_MEBIBYTES: usize = 32;
const MOST_BYTES: usize = MOST_MEBIBYTES << 20;
const MOST_DOCUMENTS: usize = 100_000;
const MOST_VALUES: usize = 4_000_000;
const MOST_LEVELS: usize = 64;

#[derive(clap::Args)]
pub struct Files {
    /// A YAML or JSON file, a directory of them, or - for standard input. Repeat it for more.
    #[arg(short = 'f', long = "filename", value_name = "FILE", required = true)]
    paths: Vec<PathBuf>,
    /// Read the directories in a directory too, except for hidden ones and links
    #[arg(short = 'R', long)]
    recursive: bool,
}

pub struct Manifest {
    /// The file, and the line at which the document starts.
    pub origin: String,
    pub object: Value,
}

impl Manifest {
    pub fn kind(&self) -> &str {
        self.object["kind"].as_str().unwrap_or_default()
    }

    pub fn api_version(&self) -> &str {
        self.object["apiVersion"].as_str().unwrap_or_default()
    }

    /// Empty if it has none.
    pub fn name(&self) -> &str {
        self.object["metadata"]["name"].as_str().unwrap_or_default()
    }

    pub fn namespace(&self) -> Option<&str> {
        self.object["metadata"]["namespace"].as_str().filter(|namespace| !namespace.is_empty())
    }
}

impl Files {
    pub fn one(path: PathBuf) -> Self {
        Self { paths: vec![path], recursive: false }
    }

    /// Every resource, in the order given, with lists unpacked. There is at least one.
    pub fn read(&self) -> Result<Vec<Manifest>> {
        let manifests = self.read_any()?;
        ensure!(!manifests.is_empty(), "the input has no resource: give -f a .yaml, .yml or .json file with one");
        Ok(manifests)
    }

    /// There may be none.
    pub fn read_any(&self) -> Result<Vec<Manifest>> {
        self.read_at(&self.paths, "-f")
    }

    /// Reads the paths of another flag in the same way.
    pub fn read_at(&self, paths: &[PathBuf], flag: &str) -> Result<Vec<Manifest>> {
        let mut manifests = Vec::new();
        for path in paths {
            if path == Path::new("-") {
                read_into(&mut manifests, "standard input", io::stdin())?;
                continue;
            }
            let unreadable = |path: &Path| format!("{} cannot be read: check the path after {flag}", path.display());
            for path in files_at(path, self.recursive).with_context(|| unreadable(path))? {
                let file = File::open(&path).with_context(|| unreadable(&path))?;
                read_into(&mut manifests, &path.display().to_string(), file)?;
            }
        }
        Ok(manifests)
    }
}

fn files_at(path: &Path, recursive: bool) -> io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut entries = path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    entries.sort();
    let (directories, mut files): (Vec<_>, Vec<_>) = entries.into_iter().partition(|entry| entry.is_dir());
    files.retain(|file| {
        let extension = file.extension().unwrap_or_default();
        file.is_file() && ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known))
    });
    // A hidden directory, such as `.github`, has YAML of other kinds. A link could lead in a circle.
    let is_hidden = |path: &Path| path.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b".");
    for directory in directories.iter().filter(|directory| !is_hidden(directory) && !directory.is_symlink()) {
        if !recursive {
            eprintln!("not looked at: the directories in {}; -R reads them", path.display());
            break;
        }
        files.extend(files_at(directory, recursive)?);
    }
    Ok(files)
}

fn read_into(manifests: &mut Vec<Manifest>, file: &str, reader: impl Read) -> Result<()> {
    let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader);
    let mut bytes = Vec::new();
    decoded.take(MOST_BYTES as u64 + 1).read_to_end(&mut bytes).with_context(|| format!("{file} cannot be read"))?;
    ensure!(bytes.len() <= MOST_BYTES, "{file} is larger than {MOST_MEBIBYTES} MiB: split it");
    let text = str::from_utf8(&bytes).map_err(|error| {
        anyhow!("{file}, line {}: this is not UTF-8: save the file as that", 1 + breaks(&bytes[..error.valid_up_to()]))
    })?;
    // YAML can also start with a brace.
    let documents = match text.trim_start().starts_with('{') {
        true if json_values(text) > MOST_VALUES => bail!("{file} has more than {MOST_VALUES} values: split it"),
        true => json_documents(text).or_else(|error| yaml_documents(text).map_err(|_| error)),
        false => yaml_documents(text),
    };
    for (line, mut object) in documents.map_err(|error| anyhow!("{file}, {error}"))? {
        restore_integers(&mut object);
        unpack(manifests, Manifest { origin: format!("{file}, line {line}"), object })?;
    }
    Ok(())
}

/// kubectl sends `3.0`, and Helm's `1e+06`, as integers.
fn restore_integers(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.values_mut().for_each(restore_integers),
        Value::Array(items) => items.iter_mut().for_each(restore_integers),
        Value::Number(number) if number.is_f64() => {
            *number = integer(&number.to_string()).map_or_else(|| number.clone(), Into::into);
        }
        _ => {}
    }
}

fn breaks(bytes: &[u8]) -> u64 {
    bytes.iter().filter(|byte| **byte == b'\n').count() as u64
}

/// Each with its first line.
fn json_documents(text: &str) -> Result<Vec<(u64, Value)>> {
    let mut stream = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    let (mut documents, mut line, mut counted) = (Vec::new(), 1, 0);
    loop {
        let start = text.len() - text[stream.byte_offset()..].trim_start().len();
        line += breaks(&text.as_bytes()[counted..start]);
        counted = start;
        match stream.next() {
            None => return Ok(documents),
            Some(Ok(_)) if documents.len() == MOST_DOCUMENTS => {
                bail!("line {line}: there are more than {MOST_DOCUMENTS} documents: split the file")
            }
            Some(Ok(object)) => documents.push((line, object)),
            Some(Err(error)) => bail!(
                "line {}, column {}: this is not JSON: check the commas, quotes and brackets there",
                error.line(),
                error.column()
            ),
        }
    }
}

/// About how many keys and values there are. Counting costs far less than parsing.
fn json_values(text: &str) -> usize {
    let (mut count, mut is_quoted, mut is_escaped) = (0, false, false);
    for byte in text.bytes() {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = is_quoted,
            b'"' => is_quoted = !is_quoted,
            b',' | b':' | b'[' | b'{' if !is_quoted => count += 1,
            _ => {}
        }
        if count > MOST_VALUES {
            break;
        }
    }
    count
}

fn yaml_documents(text: &str) -> Result<Vec<(u64, Value)>> {
    // kubectl reads YAML 1.1, where `0440` is octal and `no` is false.
    let options = serde_saphyr::options! {
        legacy_octal_numbers: true,
        emit_comments: false,
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_documents: MOST_DOCUMENTS,
            max_merge_keys: MOST_DOCUMENTS,
            max_nodes: MOST_VALUES,
            max_events: 2 * MOST_VALUES,
            max_depth: MOST_LEVELS,
            enforce_alias_anchor_ratio: false,
        },
    };
    let documents: Vec<Spanned<Value>> =
        serde_saphyr::from_str_multiple_with_options(text, options).map_err(|error| {
            let (line, column) = error.location().map_or((1, 1), |at| (at.line(), at.column()));
            anyhow!("line {line}, column {column}: {}", explanation(&error))
        })?;
    Ok(documents.into_iter().map(|document| (document.referenced.line(), document.value)).collect())
}

/// The library's own messages may quote the file.
fn explanation(error: &Error) -> String {
    match error {
        Error::AliasError { error, .. } => explanation(error),
        Error::DuplicateMappingKey { .. } => "this key is given twice: keep one, or put --- between resources".into(),
        Error::UnknownAnchor { .. } => "this alias has no anchor: define one above it, or quote the *".into(),
        Error::NonFiniteFloat { .. } => "this number is not finite: quote it".into(),
        Error::Budget { .. } | Error::AliasReplayLimitExceeded { .. } | Error::AliasReplayStackDepthExceeded { .. } => {
            format!(
                "the file is past {MOST_DOCUMENTS} documents, {MOST_VALUES} values or {MOST_LEVELS} levels, or its \
                 aliases repeat too much: split it"
            )
        }
        _ => "this is not YAML: look for wrong indentation, a tab, a no-break space, an open quote or bracket, a \
              Markdown fence, or a template that is not rendered"
            .into(),
    }
}

fn unpack(manifests: &mut Vec<Manifest>, mut manifest: Manifest) -> Result<()> {
    let origin = &manifest.origin;
    ensure!(
        !manifest.kind().is_empty() && !manifest.api_version().is_empty(),
        "{origin}: this is not a Kubernetes resource: it needs apiVersion and kind, spelled so"
    );
    // To kubectl, whatever has items is a list.
    let Some(items) = manifest.object.get_mut("items") else {
        for field in ["name", "namespace"] {
            let value = &manifest.object["metadata"][field];
            ensure!(value.is_string() || value.is_null(), "{origin}: metadata.{field} is not text: quote it");
        }
        manifests.push(manifest);
        return Ok(());
    };
    let items = match items.take() {
        Value::Array(items) => items,
        Value::Null => Vec::new(),
        _ => bail!("{origin}: items is not a list: put - before each resource"),
    };
    ensure!(items.len() <= MOST_DOCUMENTS, "{origin}: the list has more than {MOST_DOCUMENTS} items: split it");
    for (index, mut object) in items.into_iter().enumerate() {
        // The API server leaves these out of a typed list's items.
        if let Some(fields) = object.as_object_mut() {
            fields.entry("kind").or_insert_with(|| manifest.kind().strip_suffix("List").into());
            fields.entry("apiVersion").or_insert_with(|| manifest.api_version().into());
        }
        unpack(manifests, Manifest { origin: format!("{origin}, item {}", index + 1), object })?;
    }
    Ok(())
}

#[test]
fn directories_within_are_read_only_if_asked_for_and_hidden_ones_never() {
    let root = tempfile::tempdir().unwrap();
    for (directory, name) in [("", "top"), ("team/topics", "deep"), (".github", "hidden")] {
        let directory = root.path().join(directory);
        std::fs::create_dir_all(&directory).unwrap();
        let manifest = format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}}}");
        std::fs::write(directory.join("a.yaml"), manifest).unwrap();
    }
    for (recursive, expected) in [(false, "top"), (true, "top deep")] {
        let manifests = Files { paths: vec![root.path().to_owned()], recursive }.read().unwrap();
        assert_eq!(Vec::from_iter(manifests.iter().map(Manifest::name)).join(" "), expected);
    }
}
