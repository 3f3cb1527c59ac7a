//! Which keys need a restart decides what goes into a revision.

use quorate_kafka_config::{Catalog, ChangeCost, Roles};

/// If a key joins or leaves one of these lists, upgrading Quorate restarts every cluster that sets it.
#[test]
fn the_keys_that_need_a_restart_are_pinned() {
    let mut pinned = String::new();
    let releases = ["4.0", "4.1", "4.2", "4.3", "4.4"];
    let tables = releases.map(|release| std::fs::read_to_string(format!("keys/{release}.tsv")).unwrap());
    let lines = tables.iter().flat_map(|table| table.lines().skip(1));
    let keys: std::collections::BTreeSet<&str> = lines.filter_map(|line| line.split('\t').next()).collect();
    for key in keys {
        let restarts = |release: &str| {
            let catalog = Catalog::for_version(format!("{release}.0").parse().unwrap());
            let needs =
                |controller| catalog.change_cost(key, Roles { controller, broker: !controller }) == ChangeCost::Restart;
            [if needs(true) { 'c' } else { '-' }, if needs(false) { 'b' } else { '-' }].iter().collect::<String>()
        };
        pinned += &format!("{} {key}\n", releases.map(restarts).join(" "));
    }
    insta::assert_snapshot!(pinned);
}
