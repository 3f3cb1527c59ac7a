//! Why a kind of route cannot be used at all.

use crate::ports::kubernetes::{ApiError, Kind};

/// The cause and its cure. `None` for a failure that may pass by itself.
pub fn cause(kind: Kind, error: &ApiError) -> Option<String> {
    let api = kind.api_resource();
    let resource = format!("{}.{}", api.plural, api.group);
    match error {
        ApiError::Refused { code: 404, .. } => {
            let cure = match kind {
                Kind::TLSRoute => "install the CRDs of Gateway API 1.5 or later, or choose another type",
                _ => "it comes with OpenShift, so elsewhere choose another type",
            };
            Some(format!("Kubernetes does not serve {resource} in version {}: {cure}", api.version))
        }
        ApiError::Refused { code: 403, .. } => {
            Some(format!("the operator has no right to read {resource}: add {kind} to the chart's routeKinds"))
        }
        _ => None,
    }
}

#[test]
fn a_missing_api_and_a_missing_right_are_named() {
    let cases = [
        (Kind::TLSRoute, 404, Some("does not serve tlsroutes.gateway.networking.k8s.io in version v1")),
        (Kind::Route, 404, Some("does not serve routes.route.openshift.io")),
        (Kind::Ingress, 403, Some("no right to read ingresses.networking.k8s.io: add Ingress")),
        (Kind::Ingress, 503, None),
    ];
    for (kind, code, words) in cases {
        let said = cause(kind, &ApiError::Refused { code, message: String::new() });
        assert_eq!(said.is_some(), words.is_some(), "{said:?}");
        assert!(said.zip(words).is_none_or(|(said, words)| said.contains(words)), "{kind} {code}");
    }
}
