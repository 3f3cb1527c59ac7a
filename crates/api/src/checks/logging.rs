//! Checks and normalizes log levels.

use quorate_kafka_config::Settings;

use crate::{Logging, Problem};

pub const ROOT_LOGGER: &str = "root";
const LEVELS: [&str; 6] = ["TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL"];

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
            levels.insert(
                if name.eq_ignore_ascii_case(ROOT_LOGGER) { ROOT_LOGGER.to_owned() } else { name.clone() },
                level,
            );
        }
    }
    levels
}
