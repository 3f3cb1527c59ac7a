//! Quantities, durations, windows and addresses, from any text.

use jiff::{SignedDuration, Timestamp};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use quorate_api::{Certificates, Lifetimes, Restarts, Window, ZooKeeperUse, quantity};

const DURATION: &str = r"-?([0-9]{1,3}[dhms]){1,2}|[0-9]{1,19}[ywdhms]|P[0-9]{1,9}[YD]|(?s:.){0,5}";
const ZONE: &str = "UTC|Europe/Berlin|Australia/Lord_Howe|America/Santiago|Pacific/Apia";
const YEAR_2026: i64 = 1_767_225_600;

fn times() -> impl Strategy<Value = Timestamp> {
    (YEAR_2026..YEAR_2026 + 366 * 86_400).prop_filter_map("a time", |second| Timestamp::from_second(second).ok())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_quantity_has_its_value_in_every_unit(number in 0..9000_u128, power in 1..=4_u32) {
        let unit = |units: [&'static str; 4]| units[power as usize - 1];
        let binary = quantity::millis(&format!("{number}{}", unit(["Ki", "Mi", "Gi", "Ti"])));
        prop_assert_eq!(binary, Some(number * 1024_u128.pow(power) * 1000));
        let decimal = Some(number * 1000_u128.pow(power) * 1000);
        prop_assert_eq!(quantity::millis(&format!("{number}{}", unit(["k", "M", "G", "T"]))), decimal);
        prop_assert_eq!(quantity::millis(&format!("{number}e{}", 3 * power)), decimal);
        for text in [format!("{number}m"), format!("{}.{:03}", number / 1000, number % 1000)] {
            prop_assert_eq!(quantity::millis(&text), Some(number));
        }
    }

    #[test]
    fn other_text_is_no_quantity(number in r"[-+]{0,2}[0-9]{0,40}\.?[0-9]{0,40}([eE]-?[0-9]{1,4})?", rest in "[^0-9.numkMGTPEi]{1,3}") {
        let fits = quantity::mebibytes(&number).map(u128::from);
        prop_assert!(fits.is_none() || fits == quantity::millis(&number).map(|millis| (millis / 1000) >> 20));
        prop_assert_eq!(quantity::millis(&(number + &rest)), None);
    }

    /// In zones whose clocks jump by an hour, by half of one, and at midnight.
    #[test]
    fn a_daily_window_opens_every_day_and_stays_open(
        (minute, hour, minutes) in (0..60, 0..24, 1..600_i64),
        zone in ZONE,
        now in times(),
    ) {
        let window = Window { schedule: format!("{minute} {hour} * * *"), duration: format!("{minutes}m"), time_zone: Some(zone) };
        let (opening, length) = (window.opening(now).unwrap(), SignedDuration::from_mins(minutes));
        prop_assert!(now < opening + length && opening < now + SignedDuration::from_hours(25), "{opening}");
        let restarts = Restarts { windows: vec![window], ..Default::default() };
        let [before, last] = [opening, opening + length].map(|time| time - SignedDuration::from_secs(1));
        prop_assert_eq!([opening, last].map(|time| restarts.closed_until(time)), [None; 2]);
        prop_assert_eq!(restarts.closed_until(before), Some(opening));
    }

    /// One that passed validation and then had no opening would count as no window at all.
    #[test]
    fn any_window_is_refused_by_field_or_has_an_opening(
        schedule in r"(\*|[1-7]) (\*|[1-7]) (\*|L|[0-9]{1,2}W?|\*/[0-9]|[0-9]-[0-9]) (\*|[0-9]|FEB) (\*|\?|[0-9](L|#[0-9])?)|@[a-z]{5,6}|((?s:.){1,2} ){5}",
        duration in prop_oneof!["4h", DURATION],
        zone in prop_oneof![4 => ZONE, 1 => "(?s:.){0,5}"],
        now in times(),
    ) {
        let window = Window { schedule, duration, time_zone: Some(zone) };
        match window.opening(Timestamp::UNIX_EPOCH) {
            Ok(_) => prop_assert!(window.opening(now).is_ok()),
            Err(problem) => prop_assert!(["schedule", "duration", "timeZone"].contains(&problem.field.as_str())),
        }
    }

    #[test]
    fn a_certificate_is_always_renewed_within_its_life(
        [validity, renew_before, internal_validity] in prop::array::uniform3(prop::option::of(DURATION)),
    ) {
        let certificates = Certificates { validity, renew_before, internal_validity, ..Certificates::default() };
        let lifetimes = Lifetimes::of(Some(&certificates), &mut Vec::new());
        for lifetime in [lifetimes.client_facing, lifetimes.internal] {
            prop_assert!(lifetime.renew_before.is_positive() && lifetime.renew_before < lifetime.validity);
        }
    }

    #[test]
    fn a_connection_string_is_refused_or_keeps_one_spelling(
        text in r"( ?([a-zA-Z.-]{1,4}|\[::[0-9]\]|(?s:.){0,2})(:\+?[0-9]{0,5})?,?){1,3}",
    ) {
        let servers = |text: &str| ZooKeeperUse { connection_string: Some(text.into()), ..Default::default() }.servers();
        if let Some(Ok(once)) = servers(&text) {
            prop_assert!(once.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:,[]".contains(&byte)));
            prop_assert_eq!(servers(&once), Some(Ok(once)));
        }
    }
}
