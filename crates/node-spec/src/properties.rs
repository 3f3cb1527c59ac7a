//! Java's `.properties`.

use std::collections::BTreeMap;

/// Escapes everything but plain ASCII. The `java-properties` crate does not pad its `\u` escapes, which Java
/// then misreads.
pub fn properties(settings: &BTreeMap<String, String>) -> String {
    let escape = |text: &str, plain: &dyn Fn(u8) -> bool| -> String {
        let unit = |unit: u16| match u8::try_from(unit) {
            Ok(byte) if (byte.is_ascii_graphic() || byte == b' ') && plain(byte) => char::from(byte).to_string(),
            _ => format!("\\u{unit:04x}"),
        };
        text.encode_utf16().map(unit).collect()
    };
    let line = |(key, value): (&String, &String)| {
        // Java skips the spaces before a value.
        let keeps_spaces = !value.starts_with(' ');
        let value = escape(value, &|byte| byte != b'\\' && (keeps_spaces || byte != b' '));
        format!("{}={value}\n", escape(key, &|byte| !b"\\=:#! ".contains(&byte)))
    };
    settings.iter().map(line).collect()
}

/// Reads a value as [`properties`] writes it, and no other escapes.
pub(crate) fn unescaped(value: &str) -> Option<String> {
    let mut pieces = value.split("\\u");
    let mut units = Vec::from_iter(pieces.next()?.encode_utf16());
    for piece in pieces {
        let (digits, plain) = piece.split_at_checked(4)?;
        units.push(u16::from_str_radix(digits, 16).ok()?);
        units.extend(plain.encode_utf16());
    }
    String::from_utf16(&units).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_one_value() {
        let encoded = properties(&[("a=b".into(), " x\nnode.id=9\\é😀".into())].into());
        assert_eq!(encoded, "a\\u003db=\\u0020x\\u000anode.id=9\\u005c\\u00e9\\ud83d\\ude00\n");
    }
}
