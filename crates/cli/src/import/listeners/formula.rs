//! Strimzi's templates for a port, such as `9000 + {nodeId} * 10`.

/// Also bounds how deep parentheses nest.
const LONGEST: usize = 200;

/// A value, and the text after it.
type Parsed<'a> = Option<(i64, &'a str)>;

pub fn evaluate(formula: &str, id: i64) -> Option<i64> {
    if formula.len() > LONGEST {
        return None;
    }
    let text: String = formula.replace("{nodeId}", &id.to_string()).split_whitespace().collect();
    let (value, rest) = sum(&text)?;
    rest.is_empty().then_some(value)
}

fn sum(text: &str) -> Parsed<'_> {
    let (mut total, mut rest) = product(text)?;
    while let Some(after) = rest.strip_prefix(['+', '-']) {
        let (term, next) = product(after)?;
        total = if rest.starts_with('+') { total.checked_add(term)? } else { total.checked_sub(term)? };
        rest = next;
    }
    Some((total, rest))
}

fn product(text: &str) -> Parsed<'_> {
    let (mut total, mut rest) = operand(text)?;
    while let Some(after) = rest.strip_prefix('*') {
        let (factor, next) = operand(after)?;
        (total, rest) = (total.checked_mul(factor)?, next);
    }
    Some((total, rest))
}

fn operand(text: &str) -> Parsed<'_> {
    if let Some(inner) = text.strip_prefix('(') {
        let (value, rest) = sum(inner)?;
        return Some((value, rest.strip_prefix(')')?));
    }
    let (digits, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    Some((digits.parse().ok()?, rest))
}

#[test]
fn a_formula_follows_the_rules_of_arithmetic() {
    for (formula, expected) in [
        ("8443", Some(8443)),
        ("9000+{nodeId}", Some(9003)),
        ("9000 + {nodeId} * 10", Some(9030)),
        ("(3000 - {nodeId} - 1) * 2", Some(5992)),
        ("9000 / 2", None),
        ("(9000", None),
        ("9999999999 * 9999999999", None),
        ("", None),
    ] {
        assert_eq!(evaluate(formula, 3), expected, "{formula}");
    }
}
