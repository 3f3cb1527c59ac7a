//! Log levels: the file that the server watches, and what is set through the Admin API.

use std::fmt::Write;

use quorate_api::checks::kafka::{LEVEL_OFF, ROOT_LOGGER};
use quorate_kafka_config::Settings;

/// The Admin API changes a level at once, but only for a logger that exists already, and only until a restart. This
/// file covers both gaps.
const HEAD: &str = "\
monitorInterval = 5
appender.console.type = Console
appender.console.name = console
appender.console.layout.type = PatternLayout
";

/// The Admin API refuses `OFF`, which only the file can set. `FATAL` is as silent, since Kafka logs through SLF4J, whose
/// highest level is `ERROR`.
const QUIETEST_BY_API: &str = "FATAL";

/// The level to set through the Admin API, unless the one that the node reports will do.
pub fn level_to_set<'a>(wanted: &'a str, reported: &str) -> Option<&'a str> {
    let settable = if wanted == LEVEL_OFF { QUIETEST_BY_API } else { wanted };
    (reported != wanted && reported != settable).then_some(settable)
}

pub fn file(levels: &Settings) -> String {
    file_with_pattern("[%d] %p %m (%c)%n", levels)
}

pub fn file_with_pattern(pattern: &str, levels: &Settings) -> String {
    let mut text = format!("{HEAD}appender.console.layout.pattern = {pattern}\n");
    let root = levels.get(ROOT_LOGGER).map_or("INFO", String::as_str);
    let _ = write!(text, "rootLogger.appenderRef.console.ref = console\nrootLogger.level = {root}\n");
    for (index, (name, level)) in levels.iter().filter(|(name, _)| *name != ROOT_LOGGER).enumerate() {
        let _ = write!(text, "logger.l{index}.name = {name}\nlogger.l{index}.level = {level}\n");
    }
    text
}

#[test]
fn off_is_written_to_the_file_and_never_sent_to_the_admin_api() {
    let cases = [
        ("OFF", "INFO", Some("FATAL")),
        ("OFF", "FATAL", None),
        ("OFF", "OFF", None),
        ("FATAL", "OFF", Some("FATAL")),
        ("INFO", "OFF", Some("INFO")),
        ("INFO", "INFO", None),
    ];
    for (wanted, reported, expected) in cases {
        assert_eq!(level_to_set(wanted, reported), expected, "{wanted}, {reported}");
    }
    assert!(file(&[("kafka".into(), "OFF".into())].into()).ends_with("logger.l0.level = OFF\n"));
}
