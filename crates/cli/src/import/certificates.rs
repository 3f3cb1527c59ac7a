//! `clientsCa` and `clusterCa`, as `certificates`.

use serde_json::{Value, json};

use super::fields::Severity::{Gap, Note};
use super::fields::{Fields, compact};
use super::metadata::with_secret_template;

const LONGEST_VALIDITY_DAYS: i64 = 730;
const GENERATE: &str = "generateCertificateAuthority";
const CA_TEMPLATE: &str = "clusterCaCert";

/// `name` is that of the `Kafka`.
pub fn convert(spec: &mut Fields, template: &mut Fields, name: &str) -> Value {
    let [mut clients, mut cluster] = ["clientsCa", "clusterCa"].map(|key| spec.child(key));
    if cluster.flag(GENERATE) == Some(false) {
        let message = "your CA is not carried over, as Quorate makes that of the nodes itself. Clients that trust it need \
                       it in certificates.clientsCa, or a certificate from it in each listener's tls.secretName";
        cluster.say(Gap, GENERATE, message);
    }
    cluster.mention("renewalDays", "not carried over: a node gets a new certificate whenever it starts");
    // Clients that were set up for Strimzi's year would be caught out by Quorate's 90 days.
    let validity = validity_days(&mut clients).unwrap_or(365);
    let days = |days: i64| format!("{days}d");
    if template.has(CA_TEMPLATE) {
        let shown = name.escape_debug();
        template.say(Note, CA_TEMPLATE, format_args!("goes on the Secret {shown}-ca-cert, which clients now trust"));
    }
    let certificates = compact(json!({
        "validity": days(validity),
        "renewBefore": renewal_days(&mut clients, validity).map(days),
        "internalValidity": validity_days(&mut cluster).map(days),
        "clientsCa": own_ca(&mut clients, name),
    }));
    with_secret_template(certificates, template.child(CA_TEMPLATE))
}

/// The same for a takeover, after which both CAs go on signing.
pub fn adopted(spec: &mut Fields, template: &mut Fields) -> Value {
    template.mention(CA_TEMPLATE, "the Secret keeps the labels and annotations that it has");
    let [mut clients, mut cluster] = ["clientsCa", "clusterCa"].map(|key| spec.child(key));
    cluster.mention("validityDays", "not carried over: see certificates.validity and internalValidity");
    let validity = validity_days(&mut clients).unwrap_or(365);
    let (of_clients, of_cluster) = (renewal(&mut clients), renewal(&mut cluster));
    // With Quorate's default, a third of the validity, users' certificates could be due at once.
    let renew_before = of_clients["renewalDays"].as_i64().unwrap_or(30).min(validity * 9 / 10);
    compact(json!({
        "validity": format!("{validity}d"),
        "renewBefore": (renew_before > 0).then(|| format!("{renew_before}d")),
        "adopted": compact(json!({"clusterCa": of_cluster, "clientsCa": of_clients})),
    }))
}

fn renewal(ca: &mut Fields) -> Value {
    let is_brought = ca.flag(GENERATE) == Some(false);
    let days = ca.number("renewalDays").filter(|days| *days > 0);
    compact(json!({"readOnly": is_brought.then_some(true), "renewalDays": days}))
}

fn validity_days(ca: &mut Fields) -> Option<i64> {
    let days = ca.number("validityDays").filter(|days| *days > 0)?;
    if days > LONGEST_VALIDITY_DAYS {
        ca.say(Note, "validityDays", format_args!("is lowered to Quorate's maximum, {LONGEST_VALIDITY_DAYS}"));
    }
    Some(days.min(LONGEST_VALIDITY_DAYS))
}

fn renewal_days(ca: &mut Fields, validity: i64) -> Option<i64> {
    let written = ca.number("renewalDays").filter(|days| *days > 0);
    if written.is_some_and(|days| days > validity * 9 / 10) {
        ca.say(Note, "renewalDays", "is over nine tenths of the validity, so it becomes Quorate's default of a third");
        return None;
    }
    written.or((validity > 60).then_some(30))
}

/// Strimzi keeps the certificate and the key in two Secrets, and the key's has a name that Quorate uses itself.
fn own_ca(ca: &mut Fields, cluster: &str) -> Value {
    if ca.flag(GENERATE) != Some(false) {
        return Value::Null;
    }
    let shown = cluster.escape_debug();
    let message = format!(
        "create the Secret {shown}-own-clients-ca, with ca.crt from {shown}-clients-ca-cert and ca.key from \
         {shown}-clients-ca. This CA now signs the listeners' certificates too"
    );
    ca.say(Note, GENERATE, message);
    json!({"secretName": format!("{cluster}-own-clients-ca")})
}
