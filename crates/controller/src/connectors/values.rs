//! The Secret through which the connectors' secret values reach the workers. Pure.
//!
//! A value's file is named after its connector and a salted hash of its content. So a new value is a new placeholder,
//! and thereby a changed config, which Connect restarts that connector's tasks for. Nothing else has to be remembered,
//! and no connector can guess the name of another's file.

use std::collections::{BTreeMap, BTreeSet};

use quorate_api::Problem;
use quorate_clients::connect::{Config, Connector, NAME, State};
use quorate_node_spec::connect::{placeholder_key, secret_file, secret_in, secret_placeholder};
use serde_json::json;

use crate::connectors::redaction::Redactor;
use crate::connectors::wanted::WantedConnector;
use crate::digest::digest;
use crate::state::{CONNECTOR_SECRETS_INDEX, CONNECTOR_SECRETS_SALT};

/// A Secret holds 1 MiB, with its keys.
const MOST_BYTES: usize = 900 << 10;
/// For a file's name, and its entry in the index.
const BYTES_FOR_EACH: usize = 40;

/// Has no `Debug`, as it holds secrets.
pub struct Values {
    salt: String,
    files: BTreeMap<String, String>,
    /// The workers' own secret settings, which a task's error may quote too.
    of_workers: Vec<String>,
}

impl Values {
    /// `entries` are the Secret's, and `new_salt` is asked if they have no salt.
    pub fn new(mut entries: BTreeMap<String, String>, new_salt: impl FnOnce() -> String) -> Self {
        entries.remove(CONNECTOR_SECRETS_INDEX);
        let salt = entries.remove(CONNECTOR_SECRETS_SALT).unwrap_or_else(new_salt);
        let files = entries.into_iter().filter_map(|(file, content)| Some((file, secret_in(&content)?)));
        Self { salt, files: files.collect(), of_workers: Vec::new() }
    }

    pub fn on_workers_with(self, secrets: Vec<String>) -> Self {
        Self { of_workers: secrets, ..self }
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    pub fn entries(&self) -> Vec<(&str, String)> {
        let own = [(CONNECTOR_SECRETS_SALT, self.salt.clone()), (CONNECTOR_SECRETS_INDEX, secret_file(&self.index()))];
        self.files.iter().map(|(file, value)| (file.as_str(), secret_file(value))).chain(own).collect()
    }

    /// The kubelet replaces all of a Secret's files at once. So a worker that reads a file's mark here has that file.
    pub fn index(&self) -> String {
        Vec::from_iter(["files".to_owned()].into_iter().chain(self.files.keys().map(|file| mark(file)))).join(" ")
    }

    /// As Connect is to store it.
    pub fn config(&self, wanted: &WantedConnector) -> Config {
        let mut config = wanted.config.clone();
        config.insert(NAME.to_owned(), wanted.name.clone());
        for (key, value) in &wanted.secrets {
            config.insert(key.clone(), secret_placeholder(&self.file(&wanted.name, key, value)));
        }
        config
    }

    /// Adds the connector's values. Those of its running config stay until the change after this one, since its tasks
    /// may still read them, and their errors may quote them.
    pub fn store(&mut self, wanted: &WantedConnector, running: Option<&Connector>) -> Result<(), Problem> {
        let (config, prefix) = (self.config(wanted), prefix(&wanted.name));
        // Under a connector that has failed, the tasks may run an even older config.
        if running.is_none_or(|running| running.config != config && running.instance.state != State::Failed) {
            let configs = running.map(|running| &running.config).into_iter().chain([&config]);
            let needed = BTreeSet::from_iter(configs.flat_map(files_in));
            self.files.retain(|file, _| !file.starts_with(&prefix) || needed.contains(file.as_str()));
        }

        let own = wanted.secrets.iter().map(|(key, value)| (self.file(&wanted.name, key, value), value.clone()));
        let new = Vec::from_iter(own.filter(|(file, _)| !self.files.contains_key(file)));
        let all = self.files.values().chain(new.iter().map(|(_, value)| value));
        if !new.is_empty() && all.map(|value| secret_file(value).len() + BYTES_FOR_EACH).sum::<usize>() > MOST_BYTES {
            let why = "the secret values of all the connectors would pass 900 KiB: use another KafkaConnect";
            return Err(Problem::new("spec.configFrom", why));
        }
        self.files.extend(new);
        Ok(())
    }

    pub fn keep_only<'a>(&mut self, connectors: impl IntoIterator<Item = &'a str>) {
        let prefixes = BTreeSet::from_iter(connectors.into_iter().map(prefix));
        self.files.retain(|file, _| file.split_inclusive('.').next().is_some_and(|start| prefixes.contains(start)));
    }

    /// It knows this connector's values, and the workers'. Blanking another connector's would confirm a guess at them.
    pub fn redactor(&self, connector: &str, running: Option<&Config>, wanted: Option<&WantedConnector>) -> Redactor {
        let (mut redactor, prefix) = (Redactor::default(), prefix(connector));
        let stored = self.files.iter().filter(|(file, _)| file.starts_with(&prefix));
        for (_, value) in stored.chain(wanted.into_iter().flat_map(|wanted| &wanted.secrets)) {
            redactor.add(value);
        }
        self.of_workers.iter().for_each(|value| redactor.add(value));
        for config in running.into_iter().chain(wanted.map(|wanted| &wanted.config)) {
            redactor.add_inline(config);
        }
        let is_known = |file: &str| file.starts_with(&prefix) && self.files.contains_key(file);
        redactor.withholds_all = !running.into_iter().flat_map(files_in).all(is_known);
        redactor
    }

    fn file(&self, connector: &str, key: &str, value: &str) -> String {
        prefix(connector) + &digest(&json!([self.salt, connector, key, value]))
    }
}

fn prefix(connector: &str) -> String {
    digest(&json!(connector)) + "."
}

fn mark(file: &str) -> String {
    digest(&json!(file))
}

fn files_in(config: &Config) -> Vec<&str> {
    config.values().filter_map(|value| placeholder_key(value)).collect()
}

/// The marks that each worker's index must have before `config` may replace `running`.
pub fn awaited(config: &Config, running: Option<&Config>) -> Vec<String> {
    let known = running.map(files_in).unwrap_or_default();
    files_in(config).into_iter().filter(|file| !known.contains(file)).map(mark).collect()
}

#[cfg(test)]
mod tests {
    use quorate_clients::connect::Quoted;

    use super::*;

    fn values() -> Values {
        Values::new(BTreeMap::new(), || "salt".into())
    }

    #[test]
    fn an_error_that_quotes_a_secret_of_the_workers_does_not_show_it() {
        let redactor = values().on_workers_with(vec!["hunter".into()]).redactor("c", None, None);
        assert_eq!(redactor.message(&Quoted::new("bad hunter")), "bad <redacted>");
    }

    fn wanted(name: &str, password: &str) -> WantedConnector {
        let secrets = BTreeMap::from([("password".to_owned(), password.to_owned())]);
        WantedConnector { name: name.into(), secrets, ..Default::default() }
    }

    fn stored(values: &Values) -> BTreeSet<&str> {
        values.files.values().map(String::as_str).collect()
    }

    #[test]
    fn a_value_stays_until_the_change_after_the_one_that_replaces_it() {
        let mut values = values();
        // One reconcile after another: the password that runs and the one that is wanted, and what is then stored.
        for (runs, state, wants, expected) in [
            (None, State::Running, "a", &["a"][..]),
            (Some("a"), State::Running, "b", &["a", "b"][..]),
            (Some("b"), State::Running, "b", &["a", "b"][..]),
            (Some("b"), State::Running, "c", &["b", "c"][..]),
            (Some("b"), State::Running, "d", &["b", "d"][..]),
            (Some("d"), State::Failed, "e", &["b", "d", "e"][..]),
        ] {
            let mut running =
                runs.map(|runs| Connector { config: values.config(&wanted("c", runs)), ..Default::default() });
            running.iter_mut().for_each(|running| running.instance.state = state);
            values.store(&wanted("c", wants), running.as_ref()).unwrap();
            assert_eq!(Vec::from_iter(stored(&values)), expected, "{runs:?} to {wants}");
        }
        values.store(&wanted("other", "f"), None).unwrap();
        values.keep_only(["other"]);
        assert_eq!(stored(&values), BTreeSet::from(["f"]));
    }

    #[test]
    fn only_a_new_file_is_awaited_and_the_index_names_none() {
        let mut values = values();
        let [old, new] = ["a", "b"].map(|password| values.config(&wanted("c", password)));
        assert_eq!(awaited(&old, Some(&old)), [""; 0]);
        let marks = awaited(&new, Some(&old));
        assert!(marks.len() == 1 && !values.index().contains(&marks[0]));
        values.store(&wanted("c", "b"), None).unwrap();
        assert!(values.index().contains(&marks[0]) && !values.index().contains(files_in(&new)[0]));
    }

    #[test]
    fn a_connector_that_does_not_fit_leaves_the_others_stored() {
        let mut values = values();
        let large = "x".repeat(MOST_BYTES / 2);
        values.store(&wanted("first", &large), None).unwrap();
        assert_eq!(values.store(&wanted("second", &large), None).unwrap_err().field, "spec.configFrom");
        values.store(&wanted("third", "small"), None).unwrap();
        assert_eq!(values.files.len(), 2);
    }

    #[test]
    fn nothing_is_shown_of_a_connector_whose_value_is_lost() {
        let mut values = values();
        let running = values.config(&wanted("c", "hunter"));
        let shown = |values: &Values| values.redactor("c", Some(&running), None).message(&Quoted::new("bad hunter"));
        assert!(shown(&values).contains("withheld"));
        values.store(&wanted("c", "hunter"), None).unwrap();
        assert_eq!(shown(&values), "bad <redacted>");
    }
}
