//! Whatever is written as properties, Java reads back.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// One line, as `java.util.Properties.load` is documented to read it. A backslash may only start a `\u` escape.
fn load(line: &str) -> Option<(String, String)> {
    let blank = [' ', '\t', '\x0c'];
    let line = Some(line.trim_start_matches(blank)).filter(|line| !line.starts_with(['#', '!']))?;
    let (key, rest) = line.split_at(line.find(['=', ':', ' ', '\t', '\x0c'])?);
    let rest = rest.trim_start_matches(blank);
    let value = rest.strip_prefix(['=', ':']).unwrap_or(rest).trim_start_matches(blank);
    unescape(key).zip(unescape(value))
}

fn unescape(text: &str) -> Option<String> {
    let mut parts = text.split('\\');
    // The file is read as Latin-1.
    let mut units: Vec<u16> = parts.next()?.bytes().map(u16::from).collect();
    for part in parts {
        let (digits, plain) = part.strip_prefix('u')?.split_at_checked(4)?;
        units.push(u16::from_str_radix(digits, 16).ok()?);
        units.extend(plain.bytes().map(u16::from));
    }
    String::from_utf16(&units).ok()
}

const TEXT: &str = r"([ \t\x0c\r\n\\=:#!u0]|(?s:.)){0,10}";

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_settings_read_back(settings in prop::collection::btree_map(TEXT, TEXT, 0..6)) {
        let file = quorate_node_spec::properties(&settings);
        let read: Option<BTreeMap<_, _>> = file.split_terminator(['\r', '\n']).map(load).collect();
        prop_assert_eq!(read, Some(settings));
    }
}
