//! The machine's clock and randomness.

use jiff::Timestamp;

use crate::ports::system::{Clock, Entropy};

pub struct System;

impl Clock for System {
    fn now(&self) -> Timestamp {
        Timestamp::now()
    }
}

impl Entropy for System {
    fn private_key(&self) -> Result<rcgen::KeyPair, rcgen::Error> {
        rcgen::KeyPair::generate()
    }

    fn token(&self) -> String {
        uuid::Uuid::new_v4().to_string()
    }
}
