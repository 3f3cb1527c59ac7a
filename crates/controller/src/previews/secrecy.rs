//! Which values a preview may show. People put secrets where they do not belong, and a preview ends up in a pull
//! request. So under a name that the user chose, a value is shown only if neither of the two could suggest a secret.

use quorate_api::Secrecy;
use quorate_api::checks::zookeeper;
use quorate_kafka_config::Catalog;

const LONGEST_PLAIN_WORD: usize = 24;
const MOST_DIGITS: usize = 10;
/// The last words of the settings that name a Java class.
const CLASS_SETTINGS: [&str; 3] = ["class", "converter", "type"];

/// Where in a resource a value stands.
#[derive(Clone, Copy, PartialEq)]
pub enum Place<'a> {
    /// Under a name from a schema, or a server's own setting that is no password.
    Known,
    /// The settings of a server or a storage driver.
    Settings,
    Annotations,
    /// A list of the JVM's options.
    JvmOptions,
    /// Under this name, which the user chose.
    Chosen(&'a str),
    Hidden,
}

impl<'a> Place<'a> {
    /// The place of a key in this one. `item` is the name of the list's entry that has the key, as for a variable.
    pub fn of(self, key: &'a str, item: Option<&'a str>) -> Self {
        match (self, key) {
            (Self::Known, "config" | "options" | "parameters" | "volumeAttributes") => Self::Settings,
            (Self::Known, "annotations" | "commonAnnotations" | "secretAnnotations") => Self::Annotations,
            (Self::Known, "args" | "command") => Self::Hidden,
            (Self::Known, "jvmOptions") => Self::JvmOptions,
            (Self::Known, "value") => item.map_or(Self::Hidden, Self::Chosen),
            (Self::Known, _) => Self::Known,
            (Self::Settings, _) if Catalog::is_harmless(key) || zookeeper::is_harmless(key) => Self::Known,
            (Self::Annotations, _) if key.starts_with("quorate.dev/") => Self::Known,
            (Self::Settings | Self::Annotations, _) => Self::Chosen(key),
            (Self::JvmOptions | Self::Chosen(_) | Self::Hidden, _) => Self::Hidden,
        }
    }

    pub fn shows(self, value: &str) -> bool {
        match self {
            // A URL can have credentials before its host, or in its query.
            Self::Known => !(value.contains("://") && value.contains(['@', '?'])),
            Self::Settings | Self::Annotations => value == "{}",
            Self::JvmOptions => Self::Chosen("").shows(&value.replace(['[', ']', '"', ','], " ")),
            Self::Chosen(name) if is_class_setting(name, value) => true,
            Self::Chosen(_) if ["true", "false"].iter().any(|word| value.eq_ignore_ascii_case(word)) => true,
            Self::Chosen(name) => !is_telling(name) && !is_telling(value) && value.split_whitespace().all(is_plain),
            Self::Hidden => false,
        }
    }
}

/// Any hint counts, as a false alarm hides only this one value.
fn is_telling(text: &str) -> bool {
    Secrecy::of(text) >= Secrecy::Possible
}

/// Such as `key.converter: org.apache.kafka.connect.json.JsonConverter`, of which most connectors have several.
fn is_class_setting(name: &str, value: &str) -> bool {
    let Some((package, class)) = value.rsplit_once('.') else { return false };
    let is_package_part = |part: &str| {
        part.starts_with(|it: char| it.is_ascii_lowercase())
            && part.chars().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit())
    };
    CLASS_SETTINGS.iter().any(|last| name.rsplit('.').next() == Some(last))
        && package.contains('.')
        && package.split('.').all(is_package_part)
        && class.starts_with(|it: char| it.is_ascii_uppercase())
        && class.chars().all(|it| it.is_ascii_alphanumeric() || it == '$')
}

/// A number with its unit, a word in one letter case, or a flag of the JVM that has one of those as its value.
fn is_plain(word: &str) -> bool {
    if word.starts_with("-X") || word.starts_with("-D") {
        return word.split_once('=').is_none_or(|(_, value)| is_plain(value));
    }
    let digits = word.trim_start_matches('-').trim_end_matches(|it: char| it.is_ascii_alphabetic());
    let is_number = (1..=MOST_DIGITS).contains(&digits.len())
        && word.len() <= digits.len() + 3
        && digits.chars().all(|it| it.is_ascii_digit() || it == '.');
    let is_written_in = |case: fn(&char) -> bool| word.chars().all(|it| case(&it) || "-._/,".contains(it));
    let is_word = is_written_in(char::is_ascii_lowercase) || is_written_in(char::is_ascii_uppercase);
    is_number || is_word && word.len() <= LONGEST_PLAIN_WORD
}

#[test]
fn a_variable_is_shown_only_if_its_name_and_its_value_are_both_ordinary() {
    for (name, value, is_shown) in [
        ("LOG_LEVEL", "WARN", true),
        ("TOPIC", "probe", true),
        ("INTERVAL", "500ms", true),
        ("KAFKA_OPTS", "-Xmx1g -XX:+UseG1GC -Dmode=fast", true),
        ("KAFKA_OPTS", "-Xmx1g -Dx.password=hunter", false),
        ("KAFKA_OPTS", "-Dx=Hunter2", false),
        ("PW", "hunter", false),
        ("USER_INFO", "hunter", false),
        ("DB_Password", "1234", false),
        ("UPSTREAM", "db://user:hunter@host", false),
        ("ID", "hunter-1", false),
        ("ID", "AKIAIOSFODNN7EXAMPLE", false),
        ("ID", "4111111111111111", false),
        ("ID", "correcthorsebatterystaples", false),
    ] {
        assert_eq!(Place::Known.of("value", Some(name)).shows(value), is_shown, "{name}={value}");
    }
}

#[test]
fn a_connectors_classes_and_switches_are_shown() {
    for (key, value, is_shown) in [
        ("key.converter", "org.apache.kafka.connect.storage.StringConverter", true),
        ("transforms.mask.type", "org.apache.kafka.connect.transforms.MaskField$Value", true),
        ("key.converter.schemas.enable", "False", true),
        ("db.password", "my.little.Hunter2", false),
        ("key.converter", "my.Hunter2", false),
        ("auth.type", "eyJh.eyJz.Sfl", false),
    ] {
        assert_eq!(Place::Settings.of(key, None).shows(value), is_shown, "{key}: {value}");
    }
}

#[test]
fn jvm_options_are_shown_only_if_each_is_ordinary() {
    for (list, is_shown) in [
        (r#"["-XX:MaxGCPauseMillis=50","-Dmode=fast"]"#, true),
        (r#"["-XX:+UseZGC","-Dx.password=hunter"]"#, false),
        (r#"["-Dx=a,Hunter2"]"#, false),
    ] {
        assert_eq!(Place::Known.of("jvmOptions", None).shows(list), is_shown, "{list}");
    }
}
