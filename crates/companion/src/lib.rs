//! What the canary and the admin server share: their settings, their way to Kafka, and their life as a process.

mod http;
mod kafka;
mod process;
pub mod settings;

pub use http::serve;
pub use kafka::Kafka;
pub use process::run;
