//! Merging variables so that `$(VAR)` references keep working.

use k8s_openapi::api::core::v1::EnvVar;

/// No Kubernetes object can be larger than these 1.5 MiB.
const MOST_BYTES_EXPANDED: usize = 3 << 19;

/// The same name replaces the whole entry in place, and a new name goes last.
pub fn merge(env: &mut Vec<EnvVar>, stronger: &[EnvVar]) {
    let mut room = MOST_BYTES_EXPANDED;
    for variable in stronger {
        let mut variable = variable.clone();
        // Kubernetes lets the last of several entries win.
        match env.iter_mut().rfind(|earlier| earlier.name == variable.name) {
            Some(earlier) => {
                if let (Some(value), None) = (&mut variable.value, &earlier.value_from) {
                    let own = earlier.value.as_deref().unwrap_or_default();
                    let Some(expanded) = with_own_value(value, &variable.name, own, &mut room) else {
                        // A second entry has the same meaning, and the dry run then refuses it with the variable's
                        // name.
                        env.push(variable);
                        continue;
                    };
                    *value = expanded;
                }
                *earlier = variable;
            }
            None => env.push(variable),
        }
    }
    for variable in stronger {
        hoist_references(env, &variable.name, &mut Vec::new());
    }
}

/// The names that a value refers to, with where each `$(NAME)` starts. `$$` is a literal dollar.
fn references(value: &str) -> Vec<(usize, &str)> {
    let mut found = Vec::new();
    let mut from = 0;
    while let Some(at) = value[from..].find('$').map(|offset| from + offset) {
        let rest = &value[at + 1..];
        let name = rest.strip_prefix('(').and_then(|rest| rest.split_once(')')).map(|(name, _)| name);
        if name.is_none() && rest.starts_with('(') {
            break;
        }
        found.extend(name.map(|name| (at, name)));
        from = at + 1 + name.map_or(usize::from(rest.starts_with('$')), |name| name.len() + 2);
    }
    found
}

/// Lets `A=$(A) more` add to the entry that it replaces. `None` if there is no `room` for the copies.
fn with_own_value(value: &str, name: &str, earlier: &str, room: &mut usize) -> Option<String> {
    let (mut result, mut from) = (String::new(), 0);
    for (at, _) in references(value).into_iter().filter(|(_, found)| *found == name) {
        // The first copy costs no room, since the earlier entry is removed.
        *room = room.checked_sub(if from == 0 { 0 } else { earlier.len() })?;
        result.extend([&value[from..at], earlier]);
        from = at + name.len() + 3;
    }
    Some(result + &value[from..])
}

/// Kubernetes expands only what is defined earlier, so a later variable moves ahead of the one that needs it.
fn hoist_references(env: &mut Vec<EnvVar>, name: &str, visited: &mut Vec<String>) {
    if visited.iter().any(|seen| seen == name) {
        return;
    }
    visited.push(name.to_owned());
    let value = env
        .iter()
        .rfind(|variable| variable.name == name)
        .and_then(|variable| variable.value.clone())
        .unwrap_or_default();
    for (_, needed) in references(&value) {
        let user = env.iter().rposition(|variable| variable.name == name);
        let definition = env.iter().position(|variable| variable.name == needed);
        if let Some((user, definition)) = user.zip(definition).filter(|(user, definition)| definition > user) {
            env[user..=definition].rotate_right(1);
            hoist_references(env, needed, visited);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn parse(entries: &[&str]) -> Vec<EnvVar> {
        let variable = |entry: &&str| match entry.split_once('=') {
            Some((name, value)) => EnvVar { name: name.into(), value: Some(value.into()), value_from: None },
            None => EnvVar { name: (*entry).into(), value: None, value_from: Some(Default::default()) },
        };
        entries.iter().map(variable).collect()
    }

    /// A bare name stands for a `valueFrom`.
    #[test]
    fn merging() {
        let cases: [(&[&str], &[&str], &[&str]); 9] = [
            (&["A=1", "B=$(A)"], &["C=3", "A=2"], &["A=2", "B=$(A)", "C=3"]),
            (&["A=1", "B"], &["A", "B="], &["A", "B="]),
            (&["A=1"], &["A=2", "A=3"], &["A=3"]),
            (&["A=1", "B=2"], &["N=$(B)", "A=$(N)"], &["B=2", "N=$(B)", "A=$(N)"]),
            (&["A=1", "B=2"], &["A=$$(B)"], &["A=$$(B)", "B=2"]),
            (&["A=-x"], &["A=$(A) -y é$(A) $$(A)"], &["A=-x -y é-x $$(A)"]),
            // No order resolves a cycle.
            (&["A=1", "B=2"], &["A=$(B)", "B=$(A)"], &["A=$(B)", "B=$(A)"]),
            (&["A=1"], &["A=$(MISSING) $( $"], &["A=$(MISSING) $( $"]),
            (&["A=1", "A=$(A)2"], &["A=3"], &["A=1", "A=3"]),
        ];
        for (base, stronger, expected) in cases {
            let mut env = parse(base);
            merge(&mut env, &parse(stronger));
            assert_eq!(env, parse(expected), "{base:?} + {stronger:?}");
        }
    }

    #[test]
    fn a_variable_that_doubles_itself_stops_growing() {
        let mut env = parse(&["A=x"]);
        merge(&mut env, &parse(&["A=$(A)$(A)"; 200]));
        let bytes: usize = env.iter().flat_map(|variable| &variable.value).map(String::len).sum();
        assert!(bytes < 2 * MOST_BYTES_EXPANDED && env.len() > 1);
    }

    fn variables(values: &'static str) -> impl Strategy<Value = Vec<EnvVar>> {
        let variable = |(name, value)| EnvVar { name, value: Some(value), value_from: None };
        let all = prop::collection::btree_map("[A-E]", values, 0..5);
        all.prop_map(move |all| Vec::from_iter(all.into_iter().map(variable))).prop_shuffle()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn the_stronger_value_wins_and_no_variable_is_lost(
            base in variables(r"([$()é]|\$\([A-E]\)){0,5}"),
            stronger in variables(r"([$()é]|\$\([A-E]\)){0,5}"),
        ) {
            let mut merged = base.clone();
            merge(&mut merged, &stronger);
            let expected: BTreeMap<_, _> = base.iter().chain(&stronger).map(|it| (&it.name, &it.value)).collect();
            prop_assert_eq!(merged.len(), expected.len());
            for EnvVar { name, value, .. } in &merged {
                let names_itself = expected[name].iter().any(|value| value.contains(&format!("$({name})")));
                prop_assert!(names_itself || value == expected[name]);
            }
        }

        #[test]
        fn without_a_cycle_each_variable_follows_those_that_it_names(
            base in variables("x"),
            mut stronger in variables(r"(\$\([A-E]\)){0,3}"),
        ) {
            // Each names only later letters.
            for EnvVar { name, value, .. } in &mut stronger {
                let kept = references(value.as_deref().unwrap()).into_iter().filter(|(_, found)| *found > name.as_str());
                *value = Some(kept.map(|(_, found)| format!("$({found})")).collect());
            }
            let mut merged = base;
            merge(&mut merged, &stronger);
            for (place, variable) in merged.iter().enumerate() {
                for (_, needed) in references(variable.value.as_deref().unwrap()) {
                    prop_assert!(merged[place..].iter().all(|later| later.name != needed), "{merged:?}");
                }
            }
        }
    }
}
