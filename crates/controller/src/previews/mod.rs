//! `ChangePreview`, which `kubectl quorate plan` asks.

pub mod applying;
pub mod reconcile;
