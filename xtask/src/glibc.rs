//! The C library that the image's binaries are linked with.

use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::process::Checked;

/// An older one loads its DNS module at run time, and the image has none to load.
const OLDEST: (u32, u32) = (2, 34);

pub fn require() -> Result<()> {
    check(&Command::new("getconf").arg("GNU_LIBC_VERSION").read().context("building the image needs glibc")?)
}

fn check(found: &str) -> Result<()> {
    let mut numbers = found.trim_start_matches("glibc ").split('.').map_while(|number| number.parse::<u32>().ok());
    let (major, minor) = OLDEST;
    ensure!(
        numbers.next().zip(numbers.next()).is_some_and(|version| version >= OLDEST),
        "this machine has {found}, and an operator that is linked with it could resolve no host name: build on a \
         system with glibc {major}.{minor} or later, such as Debian 12, Ubuntu 22.04 or RHEL 9"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_resolver_is_built_in_from_2_34() {
        let versions = ["glibc 2.34", "glibc 2.42.9000", "glibc 3.0", "glibc 2.33", "glibc 2.9", "musl", ""];
        assert_eq!(versions.map(|found| check(found).is_ok()), [true, true, true, false, false, false, false]);
    }
}
