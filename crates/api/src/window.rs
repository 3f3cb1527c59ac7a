//! The times at which planned restarts may begin.

use croner::Cron;
use jiff::{SignedDuration, Timestamp};
use jiff_zoned::tz::TimeZone;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Problem;

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Window {
    /// When it opens, in the five fields of cron, such as `0 2 * * SAT`.
    #[schemars(length(max = 100))]
    pub schedule: String,

    /// How long it stays open, such as `4h`.
    #[schemars(length(max = 32))]
    pub duration: String,

    /// The schedule's time zone, such as `Europe/Berlin`. Default: UTC.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64))]
    pub time_zone: Option<String>,
}

impl Window {
    /// The start of the opening that covers `now`, or else of the next. A problem's field is relative to the window.
    pub fn opening(&self, now: Timestamp) -> Result<Timestamp, Problem> {
        let (schedule, length) = (self.schedule.trim(), self.duration.trim());
        let bad_schedule = |why: &dyn ToString| {
            let message =
                format!("{schedule:?} is no schedule ({}): write five fields, like 0 2 * * SAT", why.to_string());
            Problem::new("schedule", message)
        };
        // The parser would also take six fields, the first for seconds. A user who added a year would then have every
        // field misread.
        if !schedule.starts_with('@') && schedule.split_whitespace().count() != 5 {
            return Err(bad_schedule(&"it does not have five fields"));
        }
        let cron: Cron = schedule.parse().map_err(|error| bad_schedule(&error))?;
        let name = self.time_zone.as_deref().map(str::trim).filter(|name| !name.is_empty()).unwrap_or("UTC");
        let zone = TimeZone::get(name)
            .map_err(|_| Problem::new("timeZone", format!("{name:?} is no time zone: write it like Europe/Berlin")))?;
        let earliest = (length.parse::<SignedDuration>().ok())
            .filter(|length| *length >= SignedDuration::from_mins(1))
            .and_then(|length| jiff_zoned::Timestamp::from_second(now.checked_sub(length).ok()?.as_second()).ok())
            .ok_or_else(|| {
                Problem::new("duration", format!("{length:?} is not a minute or more: write it like 30m, 4h or 48h"))
            })?;
        let opening = cron.find_next_occurrence(&jiff_zoned::ZonedDateTime::new(earliest, zone), false).ok();
        opening
            .and_then(|opening| Timestamp::from_second(opening.timestamp().as_second()).ok())
            .ok_or_else(|| bad_schedule(&"that time never comes"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn opening(schedule: &str, duration: &str, zone: &str, now: &str) -> Result<String, String> {
        let window = Window { schedule: schedule.into(), duration: duration.into(), time_zone: Some(zone.into()) };
        window.opening(now.parse().unwrap()).map(|time| time.to_string()).map_err(|problem| problem.field)
    }

    #[test]
    fn a_window_follows_its_zones_clock_and_closes_on_time() {
        for (now, expected) in [
            ("2026-07-03T23:59:59Z", "2026-07-04T00:00:00Z"),
            ("2026-07-04T03:59:59Z", "2026-07-04T00:00:00Z"),
            ("2026-07-04T04:00:00Z", "2026-07-11T00:00:00Z"),
            ("2026-12-01T00:00:00Z", "2026-12-05T01:00:00Z"),
        ] {
            for (schedule, zone) in
                [("0 2 * * SAT", "Europe/Berlin"), (" 0  2 * * sat\r\n", "europe/berlin"), ("0 2 * * 6", "CET")]
            {
                assert_eq!(opening(schedule, "4h", zone, now).as_deref(), Ok(expected), "{schedule:?} at {now}");
            }
        }
    }

    #[test]
    fn what_is_wrong_is_named() {
        for (schedule, duration, zone, field) in [
            ("0 0 2 * * SAT", "4h", "", "schedule"),
            ("0 25 * * *", "4h", "", "schedule"),
            ("0 0 30 2 *", "4h", "", "schedule"),
            ("@daily", "4", "", "duration"),
            ("@daily", "-4h", "", "duration"),
            ("@daily", "99999999999h", "", "duration"),
            ("@daily", "4h", "Berlin", "timeZone"),
        ] {
            assert_eq!(opening(schedule, duration, zone, "2026-07-01T00:00:00Z"), Err(field.to_owned()));
        }
    }
}
