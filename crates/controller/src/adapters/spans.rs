//! A span for each call.

use tracing::field::Empty;
use tracing::{Instrument, debug_span};

/// Runs a call in a span. An error's text may quote what was sent, so the span says only that there was one.
pub async fn traced<T, E>(
    (system, operation, target): (&str, &str, &str),
    call: impl Future<Output = Result<T, E>>,
) -> Result<T, E> {
    let span = debug_span!(
        "call",
        otel.name = format!("{system} {operation}"),
        otel.kind = "client",
        target,
        otel.status_code = Empty
    );
    let outcome = call.instrument(span.clone()).await;
    if outcome.is_err() {
        span.record("otel.status_code", "ERROR");
    }
    outcome
}
