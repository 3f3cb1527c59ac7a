//! How Strimzi's workers and mirrors reach Kafka, as `external`. They keep their credentials, and so their ACLs.

use serde_json::{Value, json};

use crate::import::fields::Severity::Gap;
use crate::import::fields::{Fields, compact, with};

const MECHANISMS: [(&str, &str); 3] =
    [("scram-sha-512", "SCRAM-SHA-512"), ("scram-sha-256", "SCRAM-SHA-256"), ("plain", "PLAIN")];
/// The end of the name of the Secret in which Strimzi keeps a cluster's CA, as `ca.crt`.
const STRIMZIS_CA: &str = "-cluster-ca-cert";

/// `namespace_left` is the resource's old namespace, if it moves to another.
pub fn external(cluster: &mut Fields, namespace_left: Option<&str>) -> Value {
    let servers = cluster.require("bootstrapServers").text("bootstrapServers").unwrap_or_default();
    let (mut tls, mut login) = (cluster.child("tls"), cluster.child("authentication"));
    let mut certificates = json!({"caFrom": authority(&mut tls)});
    let mut external = json!({"bootstrapServers": qualified(&servers, namespace_left)});

    let kind = if login.is_present { login.require("type").text("type") } else { None };
    match kind.map(|kind| kind.to_ascii_lowercase()).as_deref() {
        None => {}
        Some("tls") => {
            let mut pair = login.require("certificateAndKey").child("certificateAndKey");
            let name = pair.needed("secretName", "Secret");
            certificates["certificateFrom"] = json!({"name": name, "key": pair.text("certificate")});
            certificates["keyFrom"] = json!({"name": name, "key": pair.text("key")});
        }
        Some(kind) => match MECHANISMS.iter().find(|(strimzis, _)| *strimzis == kind) {
            Some((_, mechanism)) => external["sasl"] = sasl(&mut login, mechanism),
            None => {
                login.take_all();
                let cure =
                    "give sasl.mechanism and its other settings in config and configFrom, and its classes in image";
                login.say(Gap, "type", format_args!("not carried over, so Kafka will refuse the login: {cure}"));
            }
        },
    }
    with(external, "tls", tls.is_present, compact(certificates))
}

fn sasl(login: &mut Fields, mechanism: &str) -> Value {
    let mut secret = login.require("passwordSecret").child("passwordSecret");
    json!({
        "mechanism": mechanism,
        "username": login.require("username").text("username"),
        "passwordFrom": {"name": secret.needed("secretName", "Secret"), "key": secret.text("password")},
    })
}

fn authority(tls: &mut Fields) -> Value {
    let mut trusted = tls.children("trustedCertificates");
    if trusted.len() > 1 {
        let message = "only the first is carried over: put them all in one key of a Secret, and name that in caFrom";
        tls.say(Gap, "trustedCertificates", message);
        for mut further in trusted.split_off(1) {
            further.take_all();
        }
    }
    let Some(first) = trusted.first_mut() else { return Value::Null };
    let (name, key) = (first.needed("secretName", "Secret"), first.text("certificate"));
    let has_pattern = first.text("pattern").is_some();
    if has_pattern && !name.as_ref().is_some_and(|name| name.ends_with(STRIMZIS_CA)) {
        first.say(Gap, "pattern", "becomes the key ca.crt: see that it has every CA, or name another in caFrom");
    }
    json!({"name": name, "key": key.as_deref().unwrap_or("ca.crt")})
}

/// A Service's bare name would mean one in the new namespace.
fn qualified(servers: &str, namespace_left: Option<&str>) -> String {
    let one = |server: &str| match (server.trim().rsplit_once(':'), namespace_left) {
        (Some((host, port)), Some(namespace)) if !host.contains(['.', '[']) => format!("{host}.{namespace}.svc:{port}"),
        _ => server.trim().to_owned(),
    };
    Vec::from_iter(servers.split(',').map(one)).join(",")
}
