//! The groups of a rule's pattern. It is a Java regular expression, whose look-arounds Rust's libraries do not parse.

/// The number of capturing groups. `None` if its parentheses or brackets do not pair up.
pub fn groups(pattern: &str) -> Option<usize> {
    let (mut groups, mut open_groups, mut open_classes) = (0, 0_usize, 0_usize);
    let mut rest = pattern;
    while let Some((first, after)) = split_first(rest) {
        rest = after;
        match first {
            '\\' if rest.starts_with('Q') => rest = rest.split_once(r"\E")?.1,
            '\\' => rest = split_first(rest)?.1,
            '[' => {
                open_classes += 1;
                // A bracket that comes first in a class stands for itself.
                rest = rest.strip_prefix("^]").or(rest.strip_prefix(']')).unwrap_or(rest);
            }
            ']' if open_classes > 0 => open_classes -= 1,
            _ if open_classes > 0 => {}
            '(' => {
                let is_named = rest.strip_prefix("?<").is_some_and(|name| !name.starts_with(['=', '!']));
                groups += usize::from(is_named || !rest.starts_with('?'));
                open_groups += 1;
            }
            ')' => open_groups = open_groups.checked_sub(1)?,
            _ => {}
        }
    }
    (open_groups == 0 && open_classes == 0).then_some(groups)
}

/// The highest `$n` in a name, a label or a value. Java takes a second digit only if the pattern has such a group.
pub fn highest_reference(template: &str) -> usize {
    let (mut highest, mut characters) = (0_u32, template.chars().peekable());
    while let Some(character) = characters.next() {
        match character {
            '\\' => _ = characters.next(),
            '$' => highest = highest.max(characters.peek().and_then(|digit| digit.to_digit(10)).unwrap_or(0)),
            _ => {}
        }
    }
    highest as usize
}

fn split_first(text: &str) -> Option<(char, &str)> {
    let mut characters = text.chars();
    Some((characters.next()?, characters.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_are_counted_as_java_counts_them() {
        let cases = [
            (r"kafka.(\w+)<type=(.+)><>Value", Some(2)),
            (r"(?:a)(?i)(?!b)(?<=c)(?<!d)(?<name>e)", Some(1)),
            (r"\(([^)(]+)\)", Some(1)),
            (r"([](][a-z&&[^(]])]", Some(1)),
            (r"\Q([\E(é)", Some(1)),
            ("(a", None),
            ("a)", None),
            ("[a", None),
            (r"a\", None),
        ];
        for (pattern, expected) in cases {
            assert_eq!(groups(pattern), expected, "{pattern}");
        }
    }

    #[test]
    fn a_reference_is_a_dollar_and_a_digit() {
        assert_eq!(["plain", "a_$3_$1", "$10", r"\$7", "${name}"].map(highest_reference), [0, 3, 1, 0, 0]);
    }
}
