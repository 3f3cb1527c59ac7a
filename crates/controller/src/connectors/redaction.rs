//! Takes a connector's secrets out of what its workers say. Pure.

use std::collections::BTreeSet;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use quorate_api::Secrecy;
use quorate_clients::connect::{Config, Quoted};
use serde_json::{Value, json};

use crate::conditions::shortened;

const BLANK: &str = "<redacted>";
const WITHHELD: &str = "the worker's words are withheld, as Quorate no longer has the secrets that they may quote";
/// A shorter part of a secret is too likely to be an ordinary word or number.
const SHORTEST_PART: usize = 4;
const LONGEST_LINE: usize = 450;

/// Has no `Debug`, as it holds secrets.
#[derive(Default)]
pub struct Redactor {
    /// In lower case.
    forms: BTreeSet<String>,
    /// The connector runs with a value that is not known here.
    pub withholds_all: bool,
}

impl Redactor {
    /// A parser may quote only a part of a value, such as one item of a list or the password in a URL or a JAAS entry.
    pub fn add(&mut self, value: &str) {
        let value = value.trim();
        let is_separator = |letter: char| letter.is_whitespace() || "\"',;&?@:/".contains(letter);
        let words = value.split(is_separator).flat_map(|word| word.split('=').skip(usize::from(has_name(word))));
        let quoted = value.split('"').skip(1).step_by(2);
        for part in words.chain(quoted).filter(|part| part.len() >= SHORTEST_PART).chain([value]) {
            let encoded = utf8_percent_encode(part, NON_ALPHANUMERIC).to_string();
            let escaped = json!(part).to_string();
            let forms = [part, encoded.as_str(), &escaped[1..escaped.len() - 1]];
            self.forms.extend(forms.into_iter().filter(|form| !form.is_empty()).map(str::to_ascii_lowercase));
        }
    }

    /// Adds the secrets that are written out in `config`. Only a certain one counts: a value is blanked however short it
    /// is, and most connectors have settings such as `key.converter`, whose values their errors must show.
    pub fn add_inline(&mut self, config: &Config) {
        for (key, value) in config {
            if !value.starts_with("${") && Secrecy::of(key) == Secrecy::Certain {
                self.add(value);
            }
        }
    }

    /// On one line, and short enough for a status.
    pub fn message(&self, quoted: &Quoted) -> String {
        shortened(&Vec::from_iter(self.clean(quoted.unredacted()).split_whitespace()).join(" "))
    }

    /// The first line of a stack trace, and its root cause.
    pub fn cause(&self, trace: &Quoted) -> String {
        let trace = self.clean(trace.unredacted());
        let first = trace.lines().next().unwrap_or_default();
        let root = trace.lines().rev().find_map(|line| line.strip_prefix("Caused by: "));
        let lines = [first].into_iter().chain(root.filter(|root| !first.contains(root)));
        Vec::from_iter(lines.map(|line| &line[..line.floor_char_boundary(LONGEST_LINE)])).join("; caused by ")
    }

    /// Only its strings are changed, so that it stays JSON.
    pub fn json(&self, value: &mut Value) {
        match value {
            Value::String(text) if self.withholds_all => BLANK.clone_into(text),
            Value::String(text) => *text = self.clean(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.json(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.json(field)),
            _ => {}
        }
    }

    /// Every form is looked for in the original text, so that blanking one cannot split another.
    fn clean(&self, text: &str) -> String {
        if self.withholds_all {
            return WITHHELD.to_owned();
        }
        let (lower, mut is_hidden) = (text.to_ascii_lowercase(), vec![false; text.len()]);
        for form in &self.forms {
            for (start, found) in lower.match_indices(form.as_str()) {
                is_hidden[start..start + found.len()].fill(true);
            }
        }
        let mut clean = String::new();
        for (at, letter) in text.char_indices() {
            if !is_hidden[at] {
                clean.push(letter);
            } else if at == 0 || !is_hidden[at - 1] {
                clean.push_str(BLANK);
            }
        }
        clean
    }
}

/// In `password=x` the name is no secret. In base64 the `=` is padding.
fn has_name(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| name.len() <= 16 && name.bytes().all(|it| it.is_ascii_alphabetic()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn redactor(values: &[&str]) -> Redactor {
        let mut redactor = Redactor::default();
        values.iter().for_each(|value| redactor.add(value));
        redactor
    }

    #[test]
    fn a_secret_is_blanked_however_it_is_quoted() {
        for (values, said, expected) in [
            (&["hunter2"][..], "Invalid value hunter2 for configuration a", "Invalid value # for configuration a"),
            (&[" Hunter2 "][..], "no enum constant HUNTER2", "no enum constant #"),
            (&["x"][..], "value x", "value #"),
            (&["p@ss w"][..], "cannot open p%40ss%20w", "cannot open #"),
            (&["a\\b\nc"][..], r"near a\\b\nc", "near #"),
            (&["db://user:hunter@host/"][..], "wrong password hunter", "wrong password #"),
            (&["M username=\"svc1\" password=\"a b c\";"][..], "password a b c of svc1", "password # of #"),
            (&["-----BEGIN-----\nQUJDRA9/==\nRUZHSA1"][..], "bad line RUZHSA1, QUJDRA9", "bad line #, #"),
            (&["hunter", "terrier"][..], "é hunterrier é", "é # é"),
            (&[""][..], "two\n lines", "two lines"),
        ] {
            assert_eq!(redactor(values).message(&Quoted::new(said)), expected.replace('#', BLANK), "{values:?}");
        }
    }

    #[test]
    fn a_cause_is_the_first_line_and_the_root_and_is_cut_only_after_it_is_blanked() {
        let trace = "a.Outer: failed\n\tat a.B\nCaused by: a.Middle\n\tat a.C\nCaused by: a.Root: hunter\n\t... 3 more";
        let cause = redactor(&["hunter"]).cause(&Quoted::new(trace));
        assert_eq!(cause, "a.Outer: failed; caused by a.Root: <redacted>");

        let long = format!("{}hunter", "x".repeat(LONGEST_LINE - 3));
        assert!(!redactor(&["hunter"]).cause(&Quoted::new(&long)).contains("hun"));
        let blind = Redactor { withholds_all: true, ..Default::default() };
        assert_eq!(blind.cause(&Quoted::new(trace)), WITHHELD);
    }

    #[test]
    fn a_value_in_config_is_blanked_only_under_a_name_that_leaves_no_doubt() {
        for (key, is_blanked) in [
            ("sasl.jaas.config", true),
            ("datadog.api.key", true),
            ("sftp.passphrase", true),
            ("value.converter.basic.auth.user.info", true),
            ("key.converter", false),
            ("auth.mode", false),
        ] {
            let mut redactor = Redactor::default();
            redactor.add_inline(&Config::from([(key.to_owned(), "hunter".to_owned())]));
            assert_eq!(redactor.message(&Quoted::new("hunter")) == BLANK, is_blanked, "{key}");
        }
    }

    #[test]
    fn offsets_stay_json_and_a_password_in_config_is_a_secret_too() {
        let mut redactor = Redactor::default();
        let config = [("db.Password", "1234"), ("db.host", "east")];
        redactor.add_inline(&Config::from(config.map(|(key, value)| (key.to_owned(), value.to_owned()))));
        let mut offsets = json!([{"partition": {"url": "east/1234"}, "offset": {"position": 1234}}]);
        redactor.json(&mut offsets);
        assert_eq!(offsets, json!([{"partition": {"url": "east/<redacted>"}, "offset": {"position": 1234}}]));
    }
}
