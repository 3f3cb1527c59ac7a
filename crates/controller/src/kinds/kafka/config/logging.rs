//! Log levels: validated, and written as the file that the server watches.

use std::fmt::Write;

use quorate_api::{Logging, Problem};
use quorate_kafka_config::Settings;

const ROOT: &str = "root";
const LEVELS: [&str; 6] = ["TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL"];

/// The Admin API reaches a logger at once, but only one that exists, and forgets at a restart. The file covers both.
const HEAD: &str = "\
monitorInterval = 5
appender.console.type = Console
appender.console.name = console
appender.console.layout.type = PatternLayout
appender.console.layout.pattern = [%d] %p %m (%c)%n
rootLogger.appenderRef.console.ref = console
";

pub fn levels(field: &str, logging: Option<&Logging>, problems: &mut Vec<Problem>) -> Settings {
    let mut levels = Settings::new();
    for (name, written) in logging.iter().flat_map(|logging| &logging.loggers) {
        let at = format!("{field}.loggers[{name}]");
        let level = written.trim().to_uppercase();
        if name.is_empty() || name.len() > 255 || !name.chars().all(|c| c.is_ascii_alphanumeric() || "._$-".contains(c))
        {
            problems.push(Problem::new(at, "is not a logger's name: use a Java class or package, or root"));
        } else if !LEVELS.contains(&level.as_str()) {
            problems.push(Problem::new(at, format!("{written:?} is not a level: use one of {}", LEVELS.join(", "))));
        } else {
            levels.insert(if name.eq_ignore_ascii_case(ROOT) { ROOT.to_owned() } else { name.clone() }, level);
        }
    }
    levels
}

pub fn file(levels: &Settings) -> String {
    let mut text = format!("{HEAD}rootLogger.level = {}\n", levels.get(ROOT).map_or("INFO", String::as_str));
    for (index, (name, level)) in levels.iter().filter(|(name, _)| *name != ROOT).enumerate() {
        let _ = write!(text, "logger.l{index}.name = {name}\nlogger.l{index}.level = {level}\n");
    }
    text
}
