//! What the canary and the admin server share: their settings, their way to Kafka, and their life as a process.

mod kafka;
mod process;
pub mod settings;

pub use kafka::{Credentials, Kafka};
pub use process::{run, serve};
