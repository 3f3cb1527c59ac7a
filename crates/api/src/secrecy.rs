//! Which names mark a secret that has been written out where it does not belong.

/// Written with dots, which stand for `-` and `_` too.
const CERTAIN: [&str; 15] = [
    "access.key",
    "accesskey",
    "api.key",
    "apikey",
    "credential",
    "jaas",
    "keystore.key",
    "passphrase",
    "passwd",
    "password",
    "private.key",
    "privatekey",
    "secret",
    "token",
    "user.info",
];
const LIKELY: [&str; 2] = ["key", "pass"];
const POSSIBLE: [&str; 13] =
    ["auth", "bearer", "cert", "cookie", "cred", "dsn", "licen", "login", "pin", "private", "pw", "salt", "sign"];

/// How strongly a name suggests a secret. There are degrees because a false alarm costs more in some places: hiding one
/// value loses little, but blanking `false` or `required` wherever it occurs makes a log or an error unreadable.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Secrecy {
    Unlikely,
    /// Such as `auth.mode`, or `mapping`, which has `pin` in it.
    Possible,
    /// Such as `signing.key`, but also `key.converter`.
    Likely,
    Certain,
}

impl Secrecy {
    /// By the words that occur anywhere in it, in any letter case.
    pub fn of(name: &str) -> Self {
        let name = name.to_lowercase().replace(['-', '_'], ".");
        let has_any = |words: &[&str]| words.iter().any(|word| name.contains(word));
        if has_any(&CERTAIN) {
            Self::Certain
        } else if has_any(&LIKELY) {
            Self::Likely
        } else if has_any(&POSSIBLE) {
            Self::Possible
        } else {
            Self::Unlikely
        }
    }
}

#[test]
fn a_name_counts_as_its_strongest_word() {
    for (names, expected) in [
        ("db.Password client_secret TOKEN aws.credentials sasl.jaas.config ssl.key.passphrase", Secrecy::Certain),
        ("API_KEY x-api-key s3.accessKey snowflake.private.key basic.auth.user.info", Secrecy::Certain),
        ("key.converter message.key.columns DB_PASS auth.key", Secrecy::Likely),
        ("auth bearer cert cookie creds DSN licence login pin private PW salt signature", Secrecy::Possible),
        ("topics LOG_LEVEL value.converter database.user", Secrecy::Unlikely),
    ] {
        for name in names.split(' ') {
            assert_eq!(Secrecy::of(name), expected, "{name}");
        }
    }
}
