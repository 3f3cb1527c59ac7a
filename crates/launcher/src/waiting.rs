//! Waiting for what a node needs.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

pub enum Poll<T> {
    Done(T),
    WaitingFor(String),
}

/// Polls without a deadline, and logs what it waits for.
pub fn until<T>(mut poll: impl FnMut() -> Result<Poll<T>>) -> Result<T> {
    let mut logged: Option<(String, Instant)> = None;
    loop {
        match poll()? {
            Poll::Done(value) => return Ok(value),
            Poll::WaitingFor(what) => {
                if logged.as_ref().is_none_or(|(last, at)| *last != what || at.elapsed() > Duration::from_secs(60)) {
                    eprintln!("quorate: waiting for {what}");
                    logged = Some((what, Instant::now()));
                }
            }
        }
        thread::sleep(Duration::from_millis(250));
    }
}
