//! A worker's verdict on a config, in words that name the field.

use quorate_api::{Notice, StatusReason};
use quorate_clients::connect::{CALL_DEADLINE, CLASS, Config, Quoted};

use crate::conditions::notice;
use crate::connectors::redaction::Redactor;
use crate::ports::connect::ConnectError;
use crate::ports::http::HttpError;

/// How Connect starts its answer for a class that no plugin has. The rest lists all that it does have.
const UNKNOWN_CLASS: &str = "Failed to find any class";

pub fn refusal<'a>(errors: impl IntoIterator<Item = &'a (String, Quoted)>, redactor: &Redactor) -> Option<Notice> {
    let problem = |(key, error): &(String, Quoted)| {
        let field = if key == CLASS { "spec.class".to_owned() } else { format!("spec.config[{key}]") };
        format!("{field}: {}", redactor.message(error))
    };
    let problems = Vec::from_iter(errors.into_iter().map(problem));
    (!problems.is_empty()).then(|| notice(StatusReason::ConfigRefused, problems.join("; ")))
}

pub fn is_unknown_class(error: &ConnectError) -> bool {
    matches!(error, ConnectError::Refused { message, .. } if message.unredacted().contains(UNKNOWN_CLASS))
}

/// For a validation that has given no verdict. It is `ConfigRefused` if the config is the cause.
pub fn failure(error: &ConnectError, config: &Config, redactor: &Redactor) -> Notice {
    match error {
        _ if is_unknown_class(error) => {
            let class = config.get(CLASS).map_or("", String::as_str);
            let cure = "check the name, and the KafkaConnect's spec.plugins";
            notice(StatusReason::ConfigRefused, format!("spec.class: the workers have no connector {class}: {cure}"))
        }
        // A connector's code that throws gives a 500.
        ConnectError::Refused { status: 400 | 500, message } => {
            let why = redactor.message(message);
            notice(StatusReason::ConfigRefused, format!("spec.config: the connector's validation fails: {why}"))
        }
        ConnectError::Http(HttpError::Unanswered) => {
            let seconds = CALL_DEADLINE.as_secs();
            let why = format!("no worker has validated the config within {seconds} s: check the hosts that it names");
            notice(StatusReason::ActionFailed, why)
        }
        other => notice(StatusReason::ActionFailed, format!("a worker cannot validate the config yet: {other}")),
    }
}

/// With the worker's own words, if it has any.
pub fn explained(error: &ConnectError, redactor: &Redactor) -> String {
    match error {
        ConnectError::Refused { message, .. } if !message.unredacted().is_empty() => redactor.message(message),
        ConnectError::Conflict => error.to_string(),
        other => format!("a worker was asked, and {other}"),
    }
}

#[test]
fn only_what_the_config_causes_is_a_refusal_and_none_quotes_a_secret() {
    use StatusReason::{ActionFailed, ConfigRefused};

    let (mut redactor, config) = (Redactor::default(), Config::from([(CLASS.to_owned(), "a.B".to_owned())]));
    redactor.add("hunter");
    let refused = |status, words| ConnectError::Refused { status, message: Quoted::new(words) };
    for (error, reason, words) in [
        (refused(400, "Failed to find any class that implements Connector"), ConfigRefused, "no connector a.B"),
        (refused(500, "cannot parse hunter"), ConfigRefused, "cannot parse <redacted>"),
        (refused(404, "hunter"), ActionFailed, "the status 404"),
        (ConnectError::Http(HttpError::Unanswered), ActionFailed, "within 30 s"),
    ] {
        let found = failure(&error, &config, &redactor);
        assert!(found.reason == reason && found.message.contains(words), "{found:?}");
    }
    let errors = [("port".to_owned(), Quoted::new("Invalid value hunter"))];
    assert_eq!(refusal(&errors, &redactor).unwrap().message, "spec.config[port]: Invalid value <redacted>");
    assert_eq!(refusal(&errors[..0], &redactor), None);
}
