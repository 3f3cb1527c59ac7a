use std::collections::BTreeMap;

use jiff::{SignedDuration, Span, SpanRelativeTo};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Problem;
use crate::adoption::StrimziCa;
use crate::checks::storage::secret_metadata_problems;

const SHORTEST: SignedDuration = SignedDuration::from_mins(2);
/// Quorate's CAs are replaced two years before they expire, so they never cut a certificate short.
const LONGEST: SignedDuration = SignedDuration::from_hours(2 * 8760);
/// As in Strimzi.
const DEFAULT_RENEWAL_DAYS: i32 = 30;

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

    /// Labels for the `-ca-cert` Secret, which clients trust and which has no key. Not for Connect.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub secret_labels: BTreeMap<String, String>,

    /// Annotations for the `-ca-cert` Secret, which clients trust and which has no key. Not for Connect.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub secret_annotations: BTreeMap<String, String>,

    /// With `layout: Strimzi`: who renews the two CAs that the cluster had under Strimzi, and when.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub adopted: Option<AdoptedCas>,
}

impl Certificates {
    pub fn secret_problems(&self) -> Vec<Problem> {
        secret_metadata_problems("spec.certificates", &self.secret_labels, &self.secret_annotations)
    }
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
#[serde(rename_all = "camelCase")]
pub struct AdoptedCas {
    /// The CA in `<name>-cluster-ca-cert` and `<name>-cluster-ca`, which signs for the nodes and the listeners.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster_ca: Option<CaRenewal>,

    /// The CA in `<name>-clients-ca-cert` and `<name>-clients-ca`, which signs for users.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clients_ca: Option<CaRenewal>,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, Copy, PartialEq, Default)]
#[serde(rename_all = "camelCase")]
pub struct CaRenewal {
    /// `true`: the CA is your own, as with Strimzi's `generateCertificateAuthority: false`. Quorate never writes to its
    /// Secrets, and warns before it expires. Default: Quorate renews a CA that Strimzi made, with the same key.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub read_only: bool,

    /// How many days before it expires it is renewed, or the warning comes. At most half of its life counts. Default: 30.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 36_500))]
    pub renewal_days: Option<i32>,
}

impl CaRenewal {
    pub fn of(certificates: Option<&Certificates>, ca: StrimziCa) -> Self {
        let adopted = certificates.and_then(|it| it.adopted.as_ref());
        let settings = adopted.and_then(|adopted| match ca {
            StrimziCa::Cluster => adopted.cluster_ca,
            StrimziCa::Clients => adopted.clients_ca,
        });
        settings.unwrap_or_default()
    }

    pub fn period(self) -> SignedDuration {
        SignedDuration::from_hours(24 * i64::from(self.renewal_days.unwrap_or(DEFAULT_RENEWAL_DAYS)))
    }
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
            ..Certificates::default()
        };
        let mut problems = Vec::new();
        let lifetime = Lifetimes::of(Some(&written), &mut problems).client_facing;
        assert_eq!((lifetime.validity.as_hours(), lifetime.renew_before.as_hours()), (720, 240));
        let fields: Vec<_> = problems.iter().map(|problem| problem.field.as_str()).collect();
        assert_eq!(fields, ["spec.certificates.renewBefore", "spec.certificates.internalValidity"]);
    }
}
