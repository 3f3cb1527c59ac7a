//! `kubectl quorate plan`. The scenarios that roll check its waves too.

use std::fs;

use anyhow::{Result, ensure};
use quorate_api::StatusReason;
use quorate_e2e::plugin::{self, plan, waves};
use quorate_e2e::shell::{kubectl, project_file, run};
use quorate_e2e::{Cluster, throughout};
use serde_json::{Value, json};

use crate::shared::{self, ONLY_POD};

const ASKER: &str = "--as=asker";

fn versions(cluster: &Cluster) -> Result<String> {
    let kinds = "kafkaclusters,operandoverrides,statefulsets,deployments,configmaps,secrets,services,pods,pvc,pdb";
    cluster.kubectl(&[
        "get",
        kinds,
        "-o",
        "jsonpath={range .items[*]}{.metadata.name}={.metadata.resourceVersion} {end}",
    ])
}

pub fn a_plan_changes_nothing_and_needs_no_right_to() -> Result<()> {
    let cluster = shared::single()?;
    cluster.is_whole()?;
    cluster.kubectl(&["create", "role", "plan", "--verb=create,list,watch,delete", "--resource=changepreviews"])?;
    cluster.kubectl(&["create", "rolebinding", "plan", "--role=plan", "--user=asker"])?;
    let before = versions(&cluster)?;
    let ask = |flags: &[&str], change: &dyn Fn(&mut Value)| {
        let manifest = cluster.edited(|resource| change(&mut resource["spec"]))?;
        let (mut effects, exit) = plan(&cluster.namespace, &[&[ASKER], flags].concat(), &manifest)?;
        anyhow::Ok((effects.remove(0), exit))
    };
    let strict = ["--fail-on-restart", "--fail-on-block"];

    let (effect, exit) = ask(&strict, &|_| {})?;
    ensure!(exit == 0 && effect.live.is_empty() && effect.restarts == 0, "{effect:?}");
    let (effect, exit) = ask(&strict, &|spec| {
        (spec["config"]["max.connections"], spec["commonLabels"]) = (json!(321), json!({"team": "a"}));
        (spec["pools"][0]["storage"]["size"], spec["canary"]) = (json!("99Gi"), json!({}));
    })?;
    let live = effect.live.join("\n");
    let expected = ["max.connections", "labels or annotations of 1 node", "volumes", "demo-canary"];
    ensure!(exit == 0 && expected.iter().all(|part| live.contains(part)), "{effect:?}");
    // A second broker raises the default replication factors, which Kafka reads only at its start. Nothing else needs a restart.
    let (effect, exit) = ask(&strict, &|spec| spec["pools"][0]["replicas"] = json!(2))?;
    ensure!(exit == 4 && effect.live.iter().any(|line| line == "start demo-node-1"), "{effect:?}");
    let due = Vec::from_iter(effect.waves.iter().flatten().chain(&effect.blocked));
    let grown = ["the cluster has grown, and new topics are to get 2 replicas"];
    ensure!(matches!(due[..], [only] if only.pod == ONLY_POD && only.reasons == grown), "{effect:?}");
    let (effect, exit) = ask(&strict, &|spec| spec["config"]["queued.max.requests"] = json!(77))?;
    ensure!(exit == 4 && waves(&effect) == [[ONLY_POD.to_owned()].into()], "{effect:?}");
    ensure!(effect.waves[0][0].reasons == ["config queued.max.requests changed"], "{effect:?}");
    let (effect, exit) =
        ask(&strict[1..], &|spec| (spec["metrics"], spec["restarts"]["hold"]) = (json!({}), json!(true)))?;
    ensure!(exit == 5 && effect.restarts == 1 && effect.blockers[0].reason == StatusReason::Held, "{effect:?}");

    // By the operator, by Kafka, by a rule of the CRD, and by its schema.
    let mistakes = [
        (json!({"config": {"num.io.threads": "many"}}), "num.io.threads"),
        (json!({"config": {"max.connections.per.ip.overrides": "nonsense"}}), "Kafka refuses"),
        (json!({"version": "3.9.0"}), "before 4.0"),
        (json!({"verison": "4.4.0"}), "spec.verison"),
    ];
    for (fields, cause) in mistakes {
        let set =
            |spec: &mut Value| fields.as_object().into_iter().flatten().for_each(|(key, it)| spec[key] = it.clone());
        let (effect, exit) = ask(&[], &set)?;
        let is_named = |message: &String| message.contains(cause) && !message.contains("clusterId");
        ensure!(exit == 3 && effect.refusals.iter().any(|refusal| is_named(&refusal.message)), "{effect:?}");
    }

    let numbered = cluster.edited(|resource| resource["metadata"]["labels"] = json!({"version": 1}))?;
    let refusals = format!("{:?}", plan(&cluster.namespace, &[ASKER], &numbered)?.0[0].refusals);
    ensure!(
        refusals.contains("labels") && !refusals.contains("resourceVersion") && !refusals.contains("uid"),
        "{refusals}"
    );
    let replaced = cluster.foresee(|it| it["metadata"]["annotations"]["quorate.dev/replace-ca"] = json!("now"))?;
    ensure!(replaced.restarts == 2, "{replaced:?}");

    let spec = json!({"containers": [{"name": "kafka", "env": [{"name": "A", "value": "1"}]}]});
    let everywhere =
        json!({"apiVersion": "quorate.dev/v1", "kind": "OperandOverride", "metadata": {"name": "a"}, "spec": spec});
    for namespace in [&cluster.namespace, "quorate"] {
        let (effects, _) = plan(namespace, &[], &everywhere.to_string())?;
        let reached =
            effects.iter().find(|effect| effect.namespace == cluster.namespace && effect.name == cluster.name);
        ensure!(reached.is_some_and(|effect| effect.restarts == 1), "{effects:?}");
    }
    let elsewhere = plugin::ask(&["plan", ASKER, "-n", "quorate", "-f", "-"], &everywhere.to_string())?;
    ensure!(elsewhere.exit == 1 && elsewhere.complaints.contains("forbidden"), "{}", elsewhere.complaints);

    throughout(2, || {
        ensure!(versions(&cluster)? == before, "something was written");
        Ok(())
    })?;
    ensure!(kubectl(&["get", "changepreviews", "-A", "-o", "name"])?.is_empty(), "a preview was left behind");
    cluster.kubectl(&["delete", "role,rolebinding", "plan"]).map(drop)
}

pub fn a_preview_looks_into_no_other_namespace() -> Result<()> {
    let manifest: Value = serde_json::from_str(&shared::single()?.edited(|_| {})?)?;
    Cluster::create_namespace("nosy")?;
    let escaping = json!({"kind": "KafkaCluster", "metadata": {"name": "../../single/kafkaclusters/demo"}});
    let secret = json!({"kind": "Secret", "metadata": {"name": "demo-operator"}});
    let preview =
        quorate_e2e::Resource::apply("ChangePreview", "nosy", "p", json!({"resources": [manifest, escaping, secret]}))?;
    preview.condition("Ready")?;
    let effects = preview.status::<quorate_api::ChangePreviewStatus>()?.effects;
    let causes =
        Vec::from_iter(effects.iter().flat_map(|it| &it.refusals).filter_map(|it| it.message.split(':').next()));
    ensure!(causes == ["metadata.namespace", "metadata.name", "kind"], "{effects:?}");
    Ok(())
}

/// The API server applies each, and the operator would take each that runs nodes.
fn would_be_taken(manifests: &str) -> Result<()> {
    let objects: Vec<Value> = serde_saphyr::from_multiple(manifests)?;
    for mut object in objects {
        object["metadata"]["namespace"] = json!("examples");
        run("kubectl", &["apply", "--dry-run=server", "-f", "-"], &object.to_string())?;
        if ["KafkaCluster", "ZooKeeperEnsemble", "StatefulApp", "OperandOverride"]
            .iter()
            .any(|kind| object["kind"] == *kind)
        {
            let (effects, _) = plan("examples", &[], &object.to_string())?;
            let mut refusals = effects.iter().flat_map(|effect| &effect.refusals);
            ensure!(effects[0].is_new && refusals.all(|it| it.message.contains("the Secret")), "{effects:?}");
        }
    }
    Ok(())
}

pub fn every_example_and_every_import_would_be_taken() -> Result<()> {
    Cluster::create_namespace("examples")?;
    // One import asks for this to be copied.
    let rules = "--from-literal=kafka.yaml=rules: [{pattern: 'kafka.server<(.+)>Value'}]";
    kubectl(&["create", "configmap", "rules", "-n", "examples", rules])?;
    let files = |directory| {
        let all = fs::read_dir(project_file(directory)?)?.map(|entry| Ok(entry?.path().display().to_string()));
        let files: Vec<String> =
            all.filter(|it| it.as_ref().is_ok_and(|it| it.ends_with(".yaml"))).collect::<Result<_>>()?;
        ensure!(files.len() > 3, "{directory} has only {files:?}");
        Ok(files)
    };
    for file in files("docs/examples")? {
        would_be_taken(&fs::read_to_string(&file)?.replace("OLD_CLAIM", "old")).map_err(|it| it.context(file))?;
    }
    for file in files("crates/cli/tests/fixtures/import")? {
        let converted = plugin::ask(&["import", "-f", &file], "")?;
        ensure!([0, 3].contains(&converted.exit) && !converted.output.is_empty(), "{file}: {}", converted.complaints);
        would_be_taken(&converted.output).map_err(|it| it.context(file))?;
    }
    Ok(())
}
