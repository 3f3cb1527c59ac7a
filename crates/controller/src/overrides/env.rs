//! Merging variables so that `$(VAR)` references keep working.

use k8s_openapi::api::core::v1::EnvVar;

/// The same name replaces the whole entry in place, and a new name goes last.
pub(crate) fn merge(env: &mut Vec<EnvVar>, stronger: &[EnvVar]) {
    for variable in stronger {
        let mut variable = variable.clone();
        // Kubernetes lets the last of several entries win.
        match env.iter_mut().rfind(|earlier| earlier.name == variable.name) {
            Some(earlier) => {
                if let (Some(value), None) = (&mut variable.value, &earlier.value_from) {
                    *value = with_own_value(value, &variable.name, earlier.value.as_deref().unwrap_or_default());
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
        found.extend(name.map(|name| (at, name)));
        from = at + 1 + name.map_or(usize::from(rest.starts_with('$')), |name| name.len() + 2);
    }
    found
}

/// Lets `A=$(A) more` add to the entry that it replaces.
fn with_own_value(value: &str, name: &str, earlier: &str) -> String {
    let mut result = value.to_owned();
    for (at, _) in references(value).into_iter().rev().filter(|(_, found)| *found == name) {
        result.replace_range(at..at + name.len() + 3, earlier);
    }
    result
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
}
