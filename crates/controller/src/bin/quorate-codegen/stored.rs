//! The tables of what Quorate stores, which end the page on its architecture.

use quorate_controller::state::PLACES;

const MARKER: &str = "<!-- Written by `cargo xtask crds` from crates/controller/src/state. -->\n";

/// `None` if the page lacks the marker.
pub fn with_tables(page: &str) -> Option<String> {
    let (head, _) = page.split_once(MARKER)?;
    let mut page = format!("{head}{MARKER}");
    for place in PLACES {
        page += &format!(
            "\n### {}\n\n| Key | Format | Holds | If it cannot be read |\n| --- | --- | --- | --- |\n",
            place.name
        );
        for record in place.records {
            page +=
                &format!("| `{}` | {} | {} | {} |\n", record.key, record.format, record.holds, record.if_unreadable);
        }
    }
    Some(page)
}
