//! kubectl completes a plugin's words by running a program of this name.

use std::process::Command;
use std::{env, io};

fn main() -> io::Result<()> {
    Command::new("kubectl-quorate").args(["complete", "--"]).args(env::args_os().skip(1)).status().map(drop)
}
