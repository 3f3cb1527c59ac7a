use jiff::{SignedDuration, Span, SpanRelativeTo};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Problem;

const SHORTEST: SignedDuration = SignedDuration::from_mins(2);
/// Quorate's CAs are replaced two years before they expire, so they never cut a certificate short.
const LONGEST: SignedDuration = SignedDuration::from_hours(2 * 8760);

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
#[serde(rename_all = "camelCase")]
pub struct Certificates {
    /// How long listeners' and users' certificates are valid. Default: `2160h`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 32))]
    pub validity: Option<String>,

    /// How long before they expire they are renewed, and how long a replaced clients' CA stays trusted. Default: a
    /// third of `validity`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 32))]
    pub renew_before: Option<String>,

    /// How long the certificates of the ports between nodes are valid. A node is restarted when the one that it started
    /// with has a quarter of that left. Default: `8760h`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 32))]
    pub internal_validity: Option<String>,

    /// A CA of your own that signs listeners' and users' certificates. Default: one that Quorate makes and replaces.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clients_ca: Option<ClientsCa>,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct ClientsCa {
    /// A Secret in this namespace with the CA in `tls.crt` and `tls.key`, or else in `ca.crt` and `ca.key`. Quorate
    /// only reads it, and follows its renewal. It cannot be `<name>-clients-ca`, which is Quorate's.
    #[schemars(length(max = 253), pattern(r"^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$"))]
    pub secret_name: String,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Lifetime {
    pub validity: SignedDuration,
    pub renew_before: SignedDuration,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Lifetimes {
    pub client_facing: Lifetime,
    pub internal: Lifetime,
}

impl Lifetimes {
    /// A value that is refused is replaced by its default.
    pub fn of(certificates: Option<&Certificates>, problems: &mut Vec<Problem>) -> Self {
        let settings = certificates.cloned().unwrap_or_default();
        let mut read = |field: &str, text: Option<String>, shortest: SignedDuration, longest: SignedDuration| {
            let text = text?;
            let span = text.trim().parse::<Span>().ok();
            let duration = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok());
            let message =
                format!("{text:?} is not a duration from {shortest:#} to {longest:#}: write it like 720h or 30d");
            let duration = duration.filter(|duration| (shortest..=longest).contains(duration));
            problems.extend(duration.is_none().then(|| Problem::new(format!("spec.certificates.{field}"), message)));
            duration
        };
        let validity =
            read("validity", settings.validity, SHORTEST, LONGEST).unwrap_or(SignedDuration::from_hours(2160));
        let renew_before =
            read("renewBefore", settings.renew_before, SHORTEST / 12, validity - validity / 10).unwrap_or(validity / 3);
        let internal = read("internalValidity", settings.internal_validity, SHORTEST, LONGEST).unwrap_or(LONGEST / 2);
        Self {
            client_facing: Lifetime { validity, renew_before },
            // Renewed early, so that any restart picks up a fresh one: a running node cannot reload it.
            internal: Lifetime { validity: internal, renew_before: internal - internal / 12 },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn days_are_taken_and_a_renewal_that_would_never_rest_is_refused() {
        let written = Certificates {
            validity: Some(" 30d".into()),
            renew_before: Some("720h".into()),
            internal_validity: Some("1y".into()),
            clients_ca: None,
        };
        let mut problems = Vec::new();
        let lifetime = Lifetimes::of(Some(&written), &mut problems).client_facing;
        assert_eq!((lifetime.validity.as_hours(), lifetime.renew_before.as_hours()), (720, 240));
        let fields: Vec<_> = problems.iter().map(|problem| problem.field.as_str()).collect();
        assert_eq!(fields, ["spec.certificates.renewBefore", "spec.certificates.internalValidity"]);
    }
}
