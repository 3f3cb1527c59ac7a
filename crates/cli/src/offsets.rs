//! `offsets`: asks the operator in an annotation, and reads its answer in the resource's status.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use kube::api::{DynamicObject, Patch, PatchParams};
use kube::runtime::wait::await_condition;
use kube::{Api, ResourceExt};
use quorate_api::{OffsetsAction, OffsetsAnswer, OffsetsRequest, keys};
use serde_json::{Value, json};

use crate::connection::{Kubernetes, kind, plainly};
use crate::output::Format;
use crate::plan::duration;
use crate::target::GROUP;

/// All of an object's annotations together have 256 KiB.
const LARGEST_REQUEST: usize = 200 << 10;
const LARGEST_FILE: u64 = 4 << 20;

#[derive(clap::Subcommand)]
pub enum Offsets {
    /// Print a connector's offsets
    Show(Connector),
    /// Change the offsets of the partitions in a file. The connector must have `state: Stopped`
    Set {
        #[command(flatten)]
        connector: Connector,
        /// JSON or YAML as `show` prints it, or - for standard input. An offset of null resets that partition
        #[arg(short = 'f', long = "filename", value_name = "FILE")]
        file: PathBuf,
    },
    /// Remove all its offsets, so that it starts again from the beginning. It must have `state: Stopped`
    Reset(Connector),
}

#[derive(clap::Args)]
pub struct Connector {
    /// A KafkaConnector, or `mirror/NAME` for a KafkaMirror
    name: String,
    /// Which of a mirror's connectors, by its name in Connect. Default: the one that copies the records
    #[arg(long, value_name = "NAME")]
    connector: Option<String>,
    /// How long to wait for the operator, such as 30s or 2m
    #[arg(long, default_value = "2m", value_parser = duration)]
    timeout: Duration,
}

impl Offsets {
    pub async fn run(self, kubernetes: Kubernetes, format: Option<Format>) -> Result<()> {
        let (connector, action, offsets) = match self {
            Self::Show(connector) => (connector, OffsetsAction::Show, Vec::new()),
            Self::Set { connector, file } => (connector, OffsetsAction::Set, offsets_in(&text_of(&file)?)?),
            Self::Reset(connector) => (connector, OffsetsAction::Reset, Vec::new()),
        };
        let namespace = kubernetes.scope.as_deref().context("give -n with a namespace, in place of -A")?;
        let (of_kind, name) = kind_and_name(&connector.name)?;
        let api = kubernetes.api(&kind(GROUP, of_kind), Some(namespace));
        let resource = api.get_opt(name).await.map_err(plainly)?;
        let resource =
            resource.with_context(|| format!("there is no {of_kind} {name} in the namespace {namespace}"))?;
        ensure!(
            action == OffsetsAction::Show || resource.data["spec"]["state"] == "Stopped",
            "offsets change only while a connector is stopped: set spec.state to Stopped on the {of_kind} {name}"
        );

        let request = OffsetsRequest {
            id: jiff::Timestamp::now().to_string(),
            uid: resource.uid().unwrap_or_default(),
            generation: resource.metadata.generation.unwrap_or_default(),
            connector: chosen(&resource.data["status"], connector.connector.as_deref())?,
            action,
            offsets,
        };
        let answer = ask(&api, name, &request, connector.timeout).await?;
        match (answer.json, answer.error) {
            (Some(offsets), None) => format.unwrap_or(Format::Json).print(&serde_json::from_str::<Value>(&offsets)?),
            (_, error) => bail!("{}", error.unwrap_or_default().replace(char::is_control, " ")),
        }
    }
}

async fn ask(
    api: &Api<DynamicObject>,
    name: &str,
    request: &OffsetsRequest,
    timeout: Duration,
) -> Result<OffsetsAnswer> {
    let text = serde_json::to_string(request)?;
    ensure!(text.len() <= LARGEST_REQUEST, "the offsets take over 200 KiB: set fewer partitions at once");
    annotate(api, name, json!(text)).await?;

    let is_answered = |resource: &DynamicObject| resource.data["status"]["offsets"]["id"] == request.id;
    let is_replaced = |resource: &DynamicObject| resource.annotations().get(keys::OFFSETS) != Some(&text);
    let is_over = |resource: Option<&DynamicObject>| resource.is_none_or(|it| is_answered(it) || is_replaced(it));
    let outcome = tokio::select! {
        seen = await_condition(api.clone(), name, is_over) => seen.context("cannot watch the resource"),
        () = tokio::time::sleep(timeout) => Err(anyhow!(
            "the operator has not answered: check that it runs, and that the connector has stopped. The offsets may have changed"
        )),
        _ = tokio::signal::ctrl_c() => Err(anyhow!("interrupted. The offsets may have changed")),
    };
    // A request that is left behind could be carried out when nobody expects it any more.
    let is_still_there = outcome.as_ref().map_or(true, |seen| seen.as_ref().is_some_and(|it| !is_replaced(it)));
    if is_still_there && let Err(error) = annotate(api, name, Value::Null).await {
        eprintln!("warning: remove the annotation {} by hand: {error}", keys::OFFSETS);
    }
    let seen = outcome?.context("the resource has been deleted")?;
    ensure!(is_answered(&seen), "another request has replaced this one. The offsets may have changed");
    Ok(serde_json::from_value(seen.data["status"]["offsets"].clone())?)
}

async fn annotate(api: &Api<DynamicObject>, name: &str, value: Value) -> Result<()> {
    let patch = Patch::Merge(json!({"metadata": {"annotations": {keys::OFFSETS: value}}}));
    api.patch(name, &PatchParams::apply("kubectl-quorate"), &patch).await.map(drop).map_err(plainly)
}

fn kind_and_name(text: &str) -> Result<(&'static str, &str)> {
    let (given, name) = text.split_once('/').unwrap_or(("connector", text));
    let given = given.to_lowercase();
    match given.trim_end_matches(".quorate.dev").trim_start_matches("kafka").trim_end_matches('s') {
        "connector" => Ok(("KafkaConnector", name)),
        "mirror" => Ok(("KafkaMirror", name)),
        _ => bail!("only a KafkaConnector and a KafkaMirror have offsets: give NAME or mirror/NAME"),
    }
}

fn chosen(status: &Value, asked: Option<&str>) -> Result<String> {
    let records = status["connectors"].as_array().into_iter().flatten();
    let names = Vec::from_iter(records.filter(|it| it["state"].is_string()).filter_map(|it| it["name"].as_str()));
    let first = names.first().context("it runs no connector yet: see its status")?;
    let name = asked.unwrap_or(first);
    ensure!(names.contains(&name), "it has no connector {name}: give one of {}", names.join(", "));
    Ok(name.to_owned())
}

fn text_of(path: &Path) -> Result<String> {
    let unreadable = || format!("{} cannot be read as text: check the path after -f", path.display());
    let source: Box<dyn Read> = match path.to_str() {
        Some("-") => Box::new(io::stdin()),
        _ => Box::new(File::open(path).with_context(unreadable)?),
    };
    let decoded = encoding_rs_io::DecodeReaderBytesBuilder::new().strip_bom(true).build(source);
    let text = io::read_to_string(decoded.take(LARGEST_FILE + 1)).with_context(unreadable)?;
    ensure!(text.len() as u64 <= LARGEST_FILE, "{} has over 4 MiB: set fewer partitions at once", path.display());
    Ok(text)
}

/// JSON is tried first, so that its large numbers and its strings stay exactly as they are.
fn offsets_in(text: &str) -> Result<Vec<Value>> {
    const SHAPE: &str =
        "give a list under `offsets`, whose entries each have a `partition` and an `offset`, as `show` prints it";
    ensure!(!text.contains("<redacted>"), "the file has <redacted> in it: put the real value there");
    let document = serde_json::from_str::<Value>(text).or_else(|_| serde_saphyr::from_str(text));
    let document = document.map_err(|_| anyhow!("the file is neither JSON nor YAML: {SHAPE}"))?;
    let offsets = document.get("offsets").unwrap_or(&document).as_array().filter(|list| !list.is_empty());
    let offsets = offsets.context(SHAPE)?;
    for (index, entry) in offsets.iter().enumerate() {
        // Connect takes a missing offset for a reset.
        let has_offset = entry.get("offset").is_some_and(|offset| offset.is_object() || offset.is_null());
        ensure!(entry["partition"].is_object() && has_offset, "offsets[{index}]: {SHAPE}");
    }
    Ok(offsets.clone())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_has_whole_entries_in_json_or_yaml() {
        for (text, expected) in [
            (r#"{"offsets": [{"partition": {"a": 1}, "offset": {"b": 2}}]}"#, Some(1)),
            ("offsets:\r\n- {partition: {a: 1}, offset: {b: 2}}\r\n- {partition: {a: 2}, offset: null}\r\n", Some(2)),
            (r#"[{"partition": {}, "offset": {}}]"#, Some(1)),
            (r#"{"offsets": [{"partition": {"a": 1}, "ofset": {"b": 2}}]}"#, None),
            (r#"{"offsets": [{"partition": {"a": "<redacted>"}, "offset": {}}]}"#, None),
            (r#"{"offsets": []}"#, None),
            ("", None),
            ("{", None),
        ] {
            assert_eq!(offsets_in(text).ok().map(|offsets| offsets.len()), expected, "{text}");
        }
    }

    #[test]
    fn a_name_is_a_connectors_unless_it_says_otherwise() {
        for (text, expected) in [
            ("db", Some(("KafkaConnector", "db"))),
            ("kafkaconnector.quorate.dev/db", Some(("KafkaConnector", "db"))),
            ("KafkaMirrors/east", Some(("KafkaMirror", "east"))),
            ("connect/pipes", None),
        ] {
            assert_eq!(kind_and_name(text).ok(), expected, "{text}");
        }
    }

    #[test]
    fn the_first_connector_that_runs_is_the_default() {
        let records = json!([{"name": "a"}, {"name": "b", "state": "Running"}, {"name": "c", "state": "Stopped"}]);
        for (asked, expected) in [(None, Some("b")), (Some("c"), Some("c")), (Some("a"), None)] {
            assert_eq!(chosen(&json!({"connectors": records}), asked).ok().as_deref(), expected);
        }
        assert!(chosen(&Value::Null, None).is_err());
    }
}
