//! `kubectl quorate import`, run as users run it.

mod connect;
mod conversion;
mod dependents;
mod files;
mod listeners;
mod mirror_maker;
mod nodes;
mod selectors;
mod strimzi;
mod zookeeper;

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

struct Run {
    is_success: bool,
    stdout: String,
    stderr: String,
}

impl Run {
    fn resources(&self) -> Vec<Value> {
        serde_saphyr::from_str_multiple(&self.stdout).expect("the output is YAML")
    }

    fn spec(&self, name: &str) -> Option<Value> {
        self.resources()
            .into_iter()
            .find(|resource| resource["metadata"]["name"] == name)
            .map(|mut it| it["spec"].take())
    }

    #[track_caller]
    fn fails_with(&self, message: &str) {
        assert!(!self.is_success && self.stderr.contains(message), "no failure with {message:?} in:\n{}", self.stderr);
        assert!(!self.stderr.contains("hunter2"), "{}", self.stderr);
    }
}

fn command() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_kubectl-quorate"));
    command.arg("import");
    command
}

fn run(command: &mut Command) -> Run {
    let output = command.output().expect("the plugin starts");
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).expect("it prints text"));
    Run { is_success: output.status.success(), stdout, stderr }
}

/// Gives `content` on standard input.
fn import_with(arguments: &[&str], content: impl AsRef<[u8]>) -> Run {
    let file = tempfile::NamedTempFile::new().expect("a temporary file");
    std::fs::write(&file, content).expect("it can be written");
    run(command().args(["-f", "-"]).args(arguments).stdin(file.reopen().expect("it can be read")))
}

fn import(content: impl AsRef<[u8]>) -> Run {
    import_with(&[], content)
}

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/import")
}

fn fixture(name: &str) -> String {
    std::fs::read_to_string(fixtures().join(format!("{name}.yaml"))).expect("the fixture exists")
}

#[track_caller]
fn edited(name: &str, edits: &[(&str, &str)]) -> String {
    edits.iter().fold(fixture(name), |text, (from, to)| {
        assert!(text.contains(from), "{name} has no {from:?}");
        text.replace(from, to)
    })
}
