//! A `ZooKeeperEnsemble`'s spec. The values of its `config` are normalized, and keys that would undo a safeguard are
//! refused.

use std::collections::BTreeSet;

use quorate_kafka_config::spelling::{flattened, integer, nearest};
use quorate_node_spec::Settings;
use quorate_node_spec::zookeeper::{DATA, DEFAULT_INIT_LIMIT, INIT_LIMIT};

use crate::{Lifetimes, Problem, RawConfig, ZOOKEEPER_CONTAINER, ZooKeeperEnsembleSpec};

pub const SMALLEST_HEAP_MEBIBYTES: u64 = 64;
const COMMANDS: &str = "4lw.commands.whitelist";
const LONGEST_TEXT: usize = 4096;

const DEFAULTS: [(&str, &str); 8] = [
    ("tickTime", "2000"),
    (INIT_LIMIT, DEFAULT_INIT_LIMIT),
    ("syncLimit", "5"),
    ("autopurge.purgeInterval", "1"),
    ("autopurge.snapRetainCount", "3"),
    // Solr's status page asks for the first three.
    (COMMANDS, "conf,mntr,ruok,srvr"),
    // Without this, a member whose peers were down would retry them only once a minute.
    ("fastleader.maxNotificationInterval", "2000"),
    ("ssl.clientAuth", "none"),
];

#[derive(Clone, Copy)]
enum Type {
    AtLeast(i64),
    Boolean,
    Text,
}

const KNOWN: [(&str, Type); 24] = [
    ("tickTime", Type::AtLeast(1)),
    ("initLimit", Type::AtLeast(1)),
    ("syncLimit", Type::AtLeast(1)),
    ("maxClientCnxns", Type::AtLeast(0)),
    ("maxCnxns", Type::AtLeast(0)),
    ("minSessionTimeout", Type::AtLeast(-1)),
    ("maxSessionTimeout", Type::AtLeast(-1)),
    ("autopurge.purgeInterval", Type::AtLeast(0)),
    ("autopurge.snapRetainCount", Type::AtLeast(3)),
    ("snapCount", Type::AtLeast(2)),
    ("snapSizeLimitInKb", Type::AtLeast(-1)),
    ("preAllocSize", Type::AtLeast(1)),
    ("commitLogCount", Type::AtLeast(0)),
    ("globalOutstandingLimit", Type::AtLeast(1)),
    ("cnxTimeout", Type::AtLeast(1)),
    ("clientPortListenBacklog", Type::AtLeast(-1)),
    ("fsync.warningthresholdms", Type::AtLeast(0)),
    ("fastleader.maxNotificationInterval", Type::AtLeast(1)),
    ("syncEnabled", Type::Boolean),
    ("extendedTypesEnabled", Type::Boolean),
    ("audit.enable", Type::Boolean),
    ("snapshot.compression.method", Type::Text),
    ("ssl.clientAuth", Type::Text),
    (COMMANDS, Type::Text),
];

/// The keys that cannot be set, as prefixes in lower case, each group with the reason.
const RESERVED: [(&[&str], &str); 8] = [
    (
        &[
            "server.",
            "group",
            "weight",
            "peertype",
            "dynamicconfigfile",
            "reconfigenabled",
            "standaloneenabled",
            "oraclepath",
            "electionalg",
        ],
        "Quorate manages the membership: use spec.replicas",
    ),
    (&["datadir", "datalogdir", "db.autocreate", "snapshot.trust.empty", "forcesync"], "it could lose data: remove it"),
    (
        &[
            "skipacl",
            "digestauthenticationprovider.",
            "admin.",
            "sslquorum",
            "ssl.quorum.",
            "portunification",
            "quorumlistenonallips",
            "electionportbindretry",
        ],
        "Quorate sets it to keep the ensemble safe: remove it",
    ),
    (&["sessionrequireclientsaslauth", "enforce.auth."], "use spec.clientAuthentication"),
    (
        &["leaderserves", "clientportaddress", "localsessions"],
        "the operator could no longer check on the members: remove it",
    ),
    (&["secureclientport", "ssl.keystore.", "servercnxnfactory"], "use spec.clientTls"),
    (&["metricsprovider."], "use spec.metrics"),
    (&["jute."], "ZooKeeper reads it only as a system property: put it in SERVER_JVMFLAGS, in spec.pod.env"),
];

pub fn problems(spec: &ZooKeeperEnsembleSpec) -> Vec<Problem> {
    let mut problems = Vec::new();
    chosen(&spec.config, &mut problems);
    problems.extend(authentication_problems(spec));
    Lifetimes::of(spec.certificates.as_ref(), &mut problems);
    problems.extend(spec.certificates.iter().flat_map(|it| it.secret_problems()));
    problems.extend(spec.set.problems(ZOOKEEPER_CONTAINER, DATA, SMALLEST_HEAP_MEBIBYTES));
    problems
}

/// Why no client may have this name, if there is a reason.
pub fn reserved_user(name: &str) -> Option<&'static str> {
    match name {
        "super" => Some("is ZooKeeper's super user, who could change the membership"),
        _ => name.starts_with("quorate-").then_some("starts like the name of the operator's own user"),
    }
}

/// Whether the key makes ZooKeeper read a JAAS section that Quorate does not write.
pub fn needs_own_jaas(key: &str) -> bool {
    key.starts_with("quorum.auth.") || key == "sasl.serverconfig"
}

pub fn authentication_problems(spec: &ZooKeeperEnsembleSpec) -> Vec<Problem> {
    let Some(authentication) = &spec.client_authentication else { return Vec::new() };
    let (mut problems, mut names) = (Vec::new(), BTreeSet::new());
    if authentication.users.is_empty() {
        problems.push(Problem::new("spec.clientAuthentication.users", "no client could log in: add a user"));
    }
    for (at, user) in spec.users() {
        let repeated = (!names.insert(&user.name)).then_some("is the name of an earlier user");
        let taken = reserved_user(&user.name).or(repeated);
        let taken = taken.map(|why| Problem::new(format!("{at}.name"), format!("{} {why}: choose another", user.name)));
        problems.extend(user.problem(&at).or(taken));
    }
    let message = "needs a JAAS file of your own, which clientAuthentication replaces: remove it";
    let keys = spec.config.keys().filter(|key| needs_own_jaas(key));
    problems.extend(keys.map(|key| Problem::new(format!("spec.config[{key}]"), message)));
    problems
}

/// The settings that differ from Quorate's defaults, and a warning for each key that it does not know.
pub fn chosen(config: &RawConfig, problems: &mut Vec<Problem>) -> (Settings, Vec<String>) {
    let (mut settings, mut warnings) = (Settings::new(), Vec::new());
    for (key, written) in config {
        let field = format!("spec.config[{key}]");
        let known = KNOWN.iter().find(|(name, _)| name == key).map(|(_, kind)| *kind);
        let text = flattened(written).ok_or_else(|| "give a string, a number, a boolean or a list".to_owned());
        match check_key(key, known.is_some())
            .and(text)
            .and_then(|text| canonical(key, known.unwrap_or(Type::Text), text.trim()))
        {
            Ok(value) if DEFAULTS.contains(&(key, &value)) => {}
            Ok(value) => {
                let unknown = || format!("{field} is not a setting that Quorate knows; ZooKeeper gets it unchecked");
                warnings.extend(known.is_none().then(unknown));
                settings.insert(key.clone(), value);
            }
            Err(message) => problems.push(Problem::new(field, message)),
        }
    }
    (settings, warnings)
}

/// Whether the key is one that Quorate knows. None of those is secret.
pub fn is_harmless(key: &str) -> bool {
    key == COMMANDS || KNOWN.iter().any(|(name, _)| *name == key)
}

pub fn needs_client_certificates(config: &RawConfig) -> bool {
    chosen(config, &mut Vec::new()).0.get("ssl.clientAuth").is_some_and(|value| value.eq_ignore_ascii_case("need"))
}

pub fn with_defaults(chosen: Settings) -> Settings {
    DEFAULTS.map(|(key, value)| (key.to_owned(), value.to_owned())).into_iter().chain(chosen).collect()
}

fn check_key(key: &str, is_known: bool) -> Result<(), String> {
    let lower = key.to_ascii_lowercase();
    if is_known {
        Ok(())
    } else if key.is_empty() || key.len() > 255 || !key.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
    {
        Err("is not a setting's name: use letters, digits, dots, hyphens and underscores".into())
    } else if let Some(bare) = key.strip_prefix("zookeeper.") {
        Err(format!("zoo.cfg takes it without the prefix: write {bare}"))
    } else if lower == "clientport" {
        Err("the client port is always 2181: remove it".into())
    } else if let Some((_, why)) =
        RESERVED.iter().find(|(prefixes, _)| prefixes.iter().any(|prefix| lower.starts_with(prefix)))
    {
        Err(format!("cannot be set; {why}"))
    } else {
        nearest(key, KNOWN.iter().map(|(name, _)| *name))
            .map_or(Ok(()), |likely| Err(format!("is not a ZooKeeper setting; did you mean {likely}?")))
    }
}

fn canonical(key: &str, kind: Type, text: &str) -> Result<String, String> {
    if text.len() > LONGEST_TEXT {
        return Err(format!("is longer than {LONGEST_TEXT} bytes"));
    }
    match kind {
        Type::AtLeast(least) => integer(text)
            .filter(|number| (least..=i32::MAX.into()).contains(number))
            .map(|number| number.to_string())
            .ok_or(format!("{text:?} is not a whole number from {least} to {}", i32::MAX)),
        Type::Boolean => Some(text.to_ascii_lowercase())
            .filter(|text| text == "true" || text == "false")
            .ok_or(format!("{text:?} is not true or false")),
        // The readiness probe and the operator need `mntr` and `srvr`.
        Type::Text if key == COMMANDS => {
            let commands: BTreeSet<_> =
                text.split(',').map(str::trim).filter(|word| !word.is_empty()).chain(["mntr", "srvr"]).collect();
            Ok(Vec::from_iter(commands).join(","))
        }
        Type::Text => Ok(text.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn outcome(config: Value) -> (Settings, String) {
        let mut problems = Vec::new();
        let (settings, warnings) = chosen(&serde_json::from_value(config).unwrap(), &mut problems);
        (settings, problems.iter().map(ToString::to_string).chain(warnings).collect())
    }

    #[test]
    fn spellings_and_defaults_leave_no_trace() {
        let written =
            json!({"maxSessionTimeout": 1.8e6, "syncEnabled": "TRUE ", "tickTime": "2000", COMMANDS: ["stat", "srvr"]});
        let clean = json!({"maxSessionTimeout": "1800000", "syncEnabled": "true", COMMANDS: "mntr,srvr,stat"});
        let (settings, said) = outcome(written);
        assert_eq!((json!(settings), said), (clean, String::new()));
    }

    #[test]
    fn users_need_plain_names_of_their_own() {
        let second = "spec.clientAuthentication.users[1].name";
        for (names, config, expected) in [
            (&["solr", "Kafka_1.a-b"][..], json!({}), None),
            (&[], json!({}), Some("spec.clientAuthentication.users")),
            (&["solr", "solr"], json!({}), Some(second)),
            (&["solr", "super"], json!({}), Some(second)),
            (&["solr", "super/x@y"], json!({}), Some(second)),
            (&["solr", "quorate-operator"], json!({}), Some(second)),
            (&["solr", "a\"=\"b"], json!({}), Some(second)),
            (&["solr", ""], json!({}), Some(second)),
            (&["solr"], json!({"quorum.auth.enableSasl": true}), Some("spec.config[quorum.auth.enableSasl]")),
        ] {
            let users = names.iter().map(|name| json!({"name": name, "passwordFrom": {"name": "s", "key": "k"}}));
            let mut spec = json!({"version": "3.9.4", "replicas": 3, "storage": {"size": "1Gi"}, "config": config});
            spec["clientAuthentication"] = json!({"users": Vec::from_iter(users)});
            let problems = problems(&serde_json::from_value(spec).unwrap());
            let fields = Vec::from_iter(problems.iter().map(|problem| problem.field.as_str()));
            assert_eq!(fields, expected.as_slice(), "{names:?}");
        }
    }

    #[test]
    fn each_fault_names_its_key_and_its_fix() {
        let cases = [
            ("tickTime", json!("banana"), "not a whole number"),
            ("ticktime", json!(1), "did you mean tickTime?"),
            ("skipACL", json!("yes"), "cannot be set"),
            ("enforce.auth.enabled", json!(true), "spec.clientAuthentication"),
            ("server.9", json!("x:1:2"), "spec.replicas"),
            ("zookeeper.snapCount", json!(5), "write snapCount"),
            ("jute.maxbuffer", json!(5), "SERVER_JVMFLAGS"),
            ("a\nskipACL", json!("yes"), "not a setting's name"),
            ("snapCount", json!({}), "give a string"),
        ];
        for (key, value, expected) in cases {
            let (settings, said) = outcome(json!({key: value}));
            assert!(settings.is_empty() && said.contains(key) && said.contains(expected), "{said}");
        }
        let (settings, said) = outcome(json!({"authProvider.1": "a.B"}));
        assert!(settings.len() == 1 && said.contains("unchecked"), "{said}");
    }
}
