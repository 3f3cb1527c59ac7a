//! Lists and counts in messages.

const MOST_NAMED: usize = 10;

/// The first few, comma-separated. `None` if there are none.
pub fn listed(items: impl IntoIterator<Item = impl ToString>) -> Option<String> {
    let mut items = items.into_iter().map(|item| item.to_string());
    let named = Vec::from_iter(items.by_ref().take(MOST_NAMED));
    let more = if items.next().is_some() { " and others" } else { "" };
    (!named.is_empty()).then(|| named.join(", ") + more)
}

/// As in "1 node" and "3 nodes".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[test]
fn a_list_is_cut_after_ten() {
    assert_eq!(listed(0..0), None);
    assert_eq!(listed(0..2).unwrap(), "0, 1");
    assert_eq!(listed(0..11).unwrap(), "0, 1, 2, 3, 4, 5, 6, 7, 8, 9 and others");
}
