//! Log levels, written as the file that the server watches.

use std::fmt::Write;

use quorate_api::checks::kafka::ROOT_LOGGER;
use quorate_kafka_config::Settings;

/// The Admin API changes a level at once, but only for a logger that exists already, and only until a restart. This
/// file covers both gaps.
const HEAD: &str = "\
monitorInterval = 5
appender.console.type = Console
appender.console.name = console
appender.console.layout.type = PatternLayout
appender.console.layout.pattern = [%d] %p %m (%c)%n
rootLogger.appenderRef.console.ref = console
";

pub fn file(levels: &Settings) -> String {
    let mut text = format!("{HEAD}rootLogger.level = {}\n", levels.get(ROOT_LOGGER).map_or("INFO", String::as_str));
    for (index, (name, level)) in levels.iter().filter(|(name, _)| *name != ROOT_LOGGER).enumerate() {
        let _ = write!(text, "logger.l{index}.name = {name}\nlogger.l{index}.level = {level}\n");
    }
    text
}
