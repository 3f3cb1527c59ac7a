//! Maintenance windows. Strimzi's are Quartz expressions that match every moment of the window, in UTC.

use quorate_api::Window;
use serde_json::{Value, json};

use super::fields::Severity::{Gap, Note};
use super::fields::{Fields, compact};

const KEY: &str = "maintenanceTimeWindows";

pub fn restarts(spec: &mut Fields) -> Value {
    let (written, mut windows) = (spec.texts(KEY), Vec::new());
    for (index, expression) in written.iter().enumerate() {
        let message = "not carried over: write it in restarts.windows. If none is carried over, restarts.hold is set";
        match window(expression) {
            Some(window) => windows.push(window),
            None => spec.say(Gap, &format!("{KEY}[{index}]"), message),
        }
    }
    if !windows.is_empty() {
        spec.say(Note, KEY, "they held back certificate renewals, and now hold back every restart for a change");
    }
    compact(json!({"hold": (windows.is_empty() && !written.is_empty()).then_some(true), "windows": windows}))
}

fn window(expression: &str) -> Option<Window> {
    let expression = expression.replace('?', "*").to_uppercase();
    let fields: Vec<_> = expression.split_whitespace().collect();
    let ([_, minute, hour, day, month, weekday] | [_, minute, hour, day, month, weekday, "*"]) = fields[..] else {
        return None;
    };
    // Quartz counts from Sunday as 1, and cron from Sunday as 0. After these signs a digit is no weekday.
    let (days, step) = weekday.split_at(weekday.find(['/', '#']).unwrap_or(weekday.len()));
    let shift = |c: char| c.to_digit(10).map_or(Some(c), |digit| char::from_digit(digit.checked_sub(1)?, 7));
    let days: String = days.chars().map(shift).collect::<Option<_>>()?;
    let (minute, duration) = if ["*", "0-59"].contains(&minute) { ("0", "1h") } else { (minute, "1m") };
    let schedule = format!("{minute} {hour} {day} {month} {days}{step}");
    let window = Window { schedule, duration: duration.into(), time_zone: None };
    window.opening(jiff::Timestamp::UNIX_EPOCH).is_ok().then_some(window)
}
