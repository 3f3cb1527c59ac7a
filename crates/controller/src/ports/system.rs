//! Time and randomness, which the simulator replaces.

use jiff::Timestamp;

pub trait Clock: Send + Sync {
    fn now(&self) -> Timestamp;
}

pub trait Entropy: Send + Sync {
    fn private_key(&self) -> Result<rcgen::KeyPair, rcgen::Error>;
    fn token(&self) -> String;
}
