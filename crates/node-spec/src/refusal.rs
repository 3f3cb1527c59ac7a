//! Why a launcher starts no server on its volume. It tells the operator, which puts that in the resource's status.

const COPY: &str = "quorate: refused, as this is a copy of ";
const UNKNOWN_DATA: &str = "quorate: refused, as there is unknown data in ";
/// An answer ends up in a status, so its detail is cut to this many characters.
const LONGEST_DETAIL: usize = 200;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Refusal {
    /// The volume or the pod is a copy from the cluster whose nodes are `<pod>.<domain>`. A server would join that cluster.
    Copy { domain: String },
    /// The server would see an empty volume, but this path holds what looks like its data.
    UnknownData { path: String },
}

impl Refusal {
    /// What the launcher answers: one line of printable ASCII.
    pub fn line(&self) -> String {
        let (start, detail) = match self {
            Self::Copy { domain } => (COPY, domain),
            Self::UnknownData { path } => (UNKNOWN_DATA, path),
        };
        format!("{start}{}", printable(detail))
    }

    pub fn from_line(line: &str) -> Option<Self> {
        let copy = line.strip_prefix(COPY).map(|domain| Self::Copy { domain: printable(domain) });
        copy.or_else(|| Some(Self::UnknownData { path: printable(line.strip_prefix(UNKNOWN_DATA)?) }))
    }
}

fn printable(text: &str) -> String {
    text.chars().take(LONGEST_DETAIL).map(|c| if c.is_ascii_graphic() { c } else { '?' }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A launcher outlives the operator that started it, so these lines never change.
    #[test]
    fn each_refusal_has_its_line() {
        for (refusal, line) in [
            (Refusal::Copy { domain: "a-nodes.b.svc".into() }, "quorate: refused, as this is a copy of a-nodes.b.svc"),
            (
                Refusal::UnknownData { path: "kafka-log0".into() },
                "quorate: refused, as there is unknown data in kafka-log0",
            ),
        ] {
            assert_eq!((refusal.line().as_str(), Refusal::from_line(line)), (line, Some(refusal.clone())));
        }
        assert_eq!(Refusal::from_line(crate::EMPTY_DISK), None);
        let odd = Refusal::UnknownData { path: format!("a\nb{}", "é".repeat(500)) }.line();
        assert!(odd.is_ascii() && odd.lines().count() == 1 && odd.len() < 256, "{odd}");
    }
}
