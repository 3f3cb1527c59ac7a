//! Work that is repeated on a thread of its own.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::Result;

use crate::traffic::StopFlag;

pub(super) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// It ends when this is dropped.
pub(super) struct Task {
    name: String,
    last_error: Arc<Mutex<Option<String>>>,
    stop: StopFlag,
    thread: JoinHandle<()>,
}

impl Task {
    /// An error does not end it.
    pub fn repeat(name: &str, pause: Duration, mut work: impl FnMut() -> Result<()> + Send + 'static) -> Self {
        let (last_error, stop) = (Arc::new(Mutex::new(None)), Arc::new(AtomicBool::new(false)));
        let (error, stopped) = (last_error.clone(), stop.clone());
        let thread = thread::spawn(move || {
            while !stopped.load(Ordering::Relaxed) {
                let outcome = work();
                *locked(&error) = outcome.err().map(|error| format!("{error:#}"));
                thread::sleep(pause);
            }
        });
        Self { name: name.to_owned(), last_error, stop: StopFlag(stop), thread }
    }

    /// Why its last round failed, if it did.
    pub fn complaint(&self) -> Option<String> {
        locked(&self.last_error).as_ref().map(|error| format!("{}: {error}", self.name))
    }

    /// Also waits for the round under way.
    pub fn stop(self) {
        drop(self.stop);
        drop(self.thread.join());
    }
}
