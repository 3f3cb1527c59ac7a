//! Settings and versions, from any text.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use quorate_kafka_config::spelling::integer;
use quorate_kafka_config::{Catalog, Release, Scope, Version};
use serde_json::{Value, json};

const TEXT: &str = r"[-+ ]?[0-9]{1,20}(\.[0-9]{0,3})?([eE][-+]?[0-9]{1,3})?|(?i:true|false|nan|inf|delete|gzip)|([ ,\r\n=a]|(?s:.)){0,8}";

fn catalog() -> &'static Catalog {
    Catalog::for_version(Version { major: 4, minor: 3, patch: 1 })
}

fn keys() -> impl Strategy<Value = String> {
    let known = include_str!("../keys/4.3.tsv").lines().filter_map(|line| Some(line.split_once('\t')?.0.to_owned()));
    let known = prop::sample::select(Vec::from_iter(known));
    prop_oneof![8 => known.clone(), 1 => known.prop_map(|key| format!("listener.name.a.{key}")), 1 => TEXT]
}

fn values() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        4 => TEXT.prop_map(Value::from),
        2 => (-2..5000_i64).prop_map(Value::from),
        1 => any::<i64>().prop_map(Value::from),
        1 => any::<f64>().prop_map(Value::from),
        1 => any::<Option<bool>>().prop_map(Value::from),
    ];
    scalar.prop_recursive(2, 4, 3, |inner| prop::collection::vec(inner, 0..3).prop_map(Value::from))
}

fn as_raw(settings: &BTreeMap<String, String>) -> BTreeMap<String, Value> {
    settings.iter().map(|(key, value)| (key.clone(), json!(value))).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    /// Normalizing twice must change nothing, or a recorded setting could be read back as a change.
    #[test]
    fn a_setting_is_refused_by_name_or_keeps_one_spelling(key in keys(), value in values()) {
        let once = catalog().normalize(&[(key.clone(), value)].into(), Scope::Cluster);
        prop_assert_eq!(once.settings.len() + once.refusals.len(), 1);
        prop_assert!(once.refusals.iter().all(|refusal| refusal.key == key && refusal.message.contains(&key)));
        let twice = catalog().normalize(&as_raw(&once.settings), Scope::Cluster);
        prop_assert_eq!((twice.settings, twice.refusals), (once.settings, Vec::new()));
    }

    #[test]
    fn so_does_a_topics(
        key in "retention.ms|segment.bytes|cleanup.policy|compression.type|min.cleanable.dirty.ratio|preallocate",
        value in values(),
    ) {
        match catalog().normalize_topic(&[(key.clone(), value)].into()) {
            Ok(once) => prop_assert_eq!(catalog().normalize_topic(&as_raw(&once)), Ok(once)),
            Err(refusal) => prop_assert_eq!(refusal.key, key),
        }
    }

    #[test]
    fn a_refusal_never_holds_a_secret(key in keys(), secret in "s3cret[ -~]{0,8}") {
        let refusal = catalog().check_secret(&key, &secret).err();
        prop_assert!(refusal.is_none_or(|refusal| !refusal.message.contains("s3cret")));
    }

    #[test]
    fn an_integer_survives_text_and_helm(long: i64, exact in -(1_i64 << 53)..1 << 53) {
        prop_assert_eq!(integer(&long.to_string()), Some(long));
        prop_assert_eq!(integer(&format!("{:e}", exact as f64)), Some(exact));
    }

    #[test]
    fn a_version_reads_back_and_names_its_release(major in 4..u32::MAX, minor: u32, patch: u32, prefix in "v?") {
        let (version, text) = (Version { major, minor, patch }, format!("{prefix}{major}.{minor}.{patch}"));
        prop_assert_eq!(text.parse(), Ok(version));
        for text in [text, format!("{prefix}{major}.{minor}"), format!(" {major}.{minor}-IV1\r\n")] {
            prop_assert_eq!(text.parse(), Ok(Release::of(version)));
        }
    }

    #[test]
    fn other_text_is_a_version_of_kafka_4_or_a_short_refusal(
        text in r"v?([-+]?[0-9]{1,11}\.?){0,4}(-IV[0-9]{0,4})?|(?s:.){0,300}",
    ) {
        match text.parse::<Version>() {
            Ok(version) => prop_assert!(version.major >= 4 && !text.contains(['+', '-'])),
            Err(error) => prop_assert!(error.to_string().len() < 1000),
        }
        match text.parse::<Release>() {
            Ok(release) => prop_assert_eq!(release.to_string().parse(), Ok(release)),
            Err(error) => prop_assert!(error.to_string().len() < 1000),
        }
    }
}
