//! Whether a replica fits on a broker. Kafka does not check that, and a broker halts when its disk is full.

/// No reassignment takes a volume past this, and from here on it is reported.
pub const FULL_PERCENT: u64 = 85;
/// A reassignment is cancelled past this. The margin above `FULL_PERCENT` is for what producers write meanwhile.
const CRITICAL_PERCENT: u64 = 95;

/// A broker's volume, in bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Disk {
    pub total: u64,
    pub used: u64,
}

impl Disk {
    /// Rounded up. A projection can be over 100.
    pub fn percent(self) -> u64 {
        u64::try_from((u128::from(self.used) * 100).div_ceil(self.total.max(1).into())).unwrap_or(u64::MAX)
    }

    /// The bytes that it can take before it reaches the limit.
    pub fn room(self) -> u64 {
        (self.total / 100 * FULL_PERCENT).saturating_sub(self.used)
    }

    pub(super) fn with(self, bytes: u64) -> Self {
        Self { used: self.used.saturating_add(bytes), ..self }
    }

    pub(super) fn is_critical(self) -> bool {
        self.percent() > CRITICAL_PERCENT
    }

    pub(super) fn fits(self, bytes: u64) -> bool {
        if bytes == 0 { !self.is_critical() } else { self.with(bytes).percent() <= FULL_PERCENT }
    }
}
