//! Refuses an OpenSSL without locks. It would link and pass most tests, then corrupt the heap when two of librdkafka's
//! threads shake hands at once.

use std::error::Error;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    let header = format!("{}/openssl/configuration.h", env::var("DEP_OPENSSL_INCLUDE")?);
    println!("cargo::rerun-if-changed={header}");
    let configuration = fs::read_to_string(&header).map_err(|error| format!("cannot read {header}: {error}"))?;
    if !configuration.lines().any(|line| line.split_whitespace().eq(["#", "define", "OPENSSL_THREADS"])) {
        println!(
            "cargo::error=OpenSSL was built without threads: leave OPENSSL_SRC_PERL as .cargo/config.toml sets it, \
             run `cargo clean`, and build again"
        );
    }
    Ok(())
}
