//! Checks the imports of the controller's library against the layers in its `lib.rs`.

#![allow(clippy::unwrap_used, reason = "the helpers of tests may panic too")]

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use regex::Regex;

const SRC: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src");

/// By module path, such as `nodes::pdb`.
type Sources = BTreeMap<String, String>;
/// The modules that each module imports from.
type Imports = BTreeMap<String, BTreeSet<String>>;

fn read_sources(path: &Path, sources: &mut Sources) {
    if path.is_dir() {
        fs::read_dir(path).unwrap().for_each(|entry| read_sources(&entry.unwrap().path(), sources));
    } else if let Some(file) = path.strip_prefix(SRC).unwrap().to_str().unwrap().strip_suffix(".rs") {
        sources.insert(file.trim_end_matches("/mod").replace('/', "::"), fs::read_to_string(path).unwrap());
    }
}

fn library() -> Sources {
    let mut sources = Sources::new();
    read_sources(Path::new(SRC), &mut sources);
    sources.retain(|module, _| top_level(module) != "bin");
    sources
}

fn top_level(module: &str) -> &str {
    module.split("::").next().unwrap()
}

/// Every `crate::` path outside comments counts, also in tests.
fn imports(sources: &Sources) -> Imports {
    let comment = Regex::new(r"(?m)^\s*//.*").unwrap();
    let path = Regex::new(r"\bcrate::((?:\w+::)*)(?:\{([^}]*)\}|(\w+|\*))").unwrap();
    let mut imports = Imports::new();
    for (module, source) in sources {
        let code = comment.replace_all(source, "");
        let mut imported = BTreeSet::new();
        for found in path.captures_iter(&code) {
            let items = found.get(2).or(found.get(3)).unwrap().as_str().split(',');
            for item in items.filter_map(|item| item.split_whitespace().next()) {
                let full = format!("{}{item}::", &found[1]);
                // What `lib.rs` re-exports counts as imported from there.
                let owner = sources.keys().rfind(|known| full.starts_with(&format!("{known}::")));
                imported.insert(owner.map_or("lib", String::as_str).to_owned());
            }
        }
        imported.remove(module);
        imports.insert(module.clone(), imported);
    }
    imports
}

/// The imports from the same layer or a later one. Blank lines in `lib.rs` divide the layers.
fn layer_violations(sources: &Sources) -> Vec<String> {
    let layers = Vec::from_iter(sources["lib"].split("\n\n"));
    let layer = |module: &str| {
        layers.iter().position(|layer| layer.contains(&format!("mod {};", top_level(module)))).unwrap_or(usize::MAX)
    };
    let mut violations = Vec::new();
    for (module, imported) in &imports(sources) {
        for other in imported {
            if top_level(other) != top_level(module) && layer(other) >= layer(module) {
                violations.push(format!("{module} imports {other}"));
            }
        }
    }
    violations
}

/// Removes the modules that cannot be part of a cycle, until only cycles and the paths between them are left.
fn modules_in_cycles(sources: &Sources) -> Vec<String> {
    let mut left = imports(sources);
    loop {
        let before = left.clone();
        left.retain(|module, imported| {
            imported.iter().any(|other| before.contains_key(other)) && before.values().any(|it| it.contains(module))
        });
        if left.len() == before.len() {
            return left.into_keys().collect();
        }
    }
}

#[test]
fn a_module_imports_only_from_earlier_layers() {
    assert_eq!(layer_violations(&library()), [""; 0]);
}

#[test]
fn no_files_import_each_other_in_a_cycle() {
    assert_eq!(modules_in_cycles(&library()), [""; 0]);
}

#[test]
fn a_planted_import_is_caught() {
    let with_import = |module: &str, import: &str| {
        let mut sources = library();
        sources.get_mut(module).unwrap().push_str(import);
        sources
    };
    let upward = with_import("text", "use crate::{digest::digest, engine::stop::Stop};");
    assert_eq!(layer_violations(&upward), ["text imports digest", "text imports engine::stop"]);
    let cyclic = with_import("engine::plan", "use crate::engine::reconcile::{self, decide};");
    assert!(modules_in_cycles(&cyclic).contains(&"engine::reconcile".to_owned()));
}
