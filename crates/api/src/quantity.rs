//! Quantities by value, so that `1Gi` and `1024Mi` are the same thing.

use kube_quantity::ParsedQuantity;

/// The value in thousandths, Kubernetes' own precision. `None` if it is no quantity, or negative.
pub fn millis(text: &str) -> Option<u128> {
    // The parser takes a bare suffix for zero.
    if !text.contains(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let value = ParsedQuantity::try_from(text).ok()?.to_bytes_f64()?;
    (value >= 0.0).then(|| (value * 1000.0).round() as u128)
}

/// The value in whole mebibytes.
pub fn mebibytes(text: &str) -> Option<u64> {
    u64::try_from(millis(text)? / 1000 / (1 << 20)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_value_are_equal() {
        assert_eq!(millis("2"), Some(2000));
        assert_eq!(millis("2000m"), Some(2000));
        assert_eq!(millis("0.1"), millis("100m"));
        assert_eq!(millis("1e3"), millis("1k"));
        assert_eq!(mebibytes("1.5Gi"), Some(1536));
    }

    #[test]
    fn other_text_is_no_quantity() {
        for text in ["", "Gi", "4GB", "4 Gi", "-1", "lots", "1e400", "99999999999999999999999Ei"] {
            assert_eq!(millis(text), None, "{text}");
        }
    }
}
