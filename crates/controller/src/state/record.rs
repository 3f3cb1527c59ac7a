//! How a stored record is described.

use std::fmt;

/// One label, annotation, ConfigMap key, Secret key or status field that Quorate writes and later reads.
pub struct Record {
    pub key: &'static str,
    pub format: &'static str,
    pub holds: &'static str,
    pub if_unreadable: Unreadable,
}

/// The records on one kind of object.
pub struct Place {
    pub name: &'static str,
    pub records: &'static [Record],
}

/// What happens when a record is missing or cannot be parsed.
pub enum Unreadable {
    /// The resource is `Stalled` until a person restores the record.
    Stalls,
    /// It follows from the spec or from what is observed, and is written again.
    Rewritten,
    /// A copy in this place is used.
    FromCopy(&'static str),
    /// It counts as absent, with this consequence.
    Absent(&'static str),
}

impl fmt::Display for Unreadable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stalls => f.write_str("`Stalled`, with a message that says what to do"),
            Self::Rewritten => f.write_str("Written again"),
            Self::FromCopy(place) => write!(f, "Read from {place}"),
            Self::Absent(consequence) => f.write_str(consequence),
        }
    }
}

/// Each line is `[NAME] key, format, what it holds, if unreadable;`. It declares the constant `NAME`, unless the brackets
/// are empty because another crate shares the key or a type's field has it.
macro_rules! places {
    ($($place:literal { $([$($name:ident)?] $key:expr, $format:literal, $holds:literal, $if_unreadable:expr;)* })*) => {
        $($($(
            #[doc = $holds]
            pub(crate) const $name: &str = $key;
        )?)*)*

        pub const PLACES: &[Place] = &[$(Place {
            name: $place,
            records: &[$(Record { key: $key, format: $format, holds: $holds, if_unreadable: $if_unreadable }),*],
        }),*];
    };
}

pub(super) use places;
