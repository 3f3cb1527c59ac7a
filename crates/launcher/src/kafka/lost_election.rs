//! Kafka starts a node that last voted for itself as a candidate, even if it knows that another won. It then dies at
//! every start if it has since been removed from the voters.

use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use super::METADATA_LOG;
use crate::files;

const STATE: &str = "quorum-state";
const NO_DIRECTORY: &str = "AAAAAAAAAAAAAAAAAAAAAA";

/// Safe, as that vote counted for nobody else, and a node that has withdrawn never becomes the leader of that epoch.
pub fn withdraw(log_directory: &Path, node: i32) -> Result<()> {
    let directory = log_directory.join(METADATA_LOG);
    // A file that cannot be read is Kafka's to report.
    let Ok(mut state) = files::read_json::<Value>(&directory, STATE) else { return Ok(()) };
    if state["data_version"] != 1 || state["votedId"] != node || state["leaderId"] == node {
        return Ok(());
    }
    eprintln!("quorate: withdrawing from the election that this node has not won");
    (state["votedId"], state["votedDirectoryId"]) = (json!(-1), json!(NO_DIRECTORY));
    files::write_durably(&directory.join(STATE), state.to_string().as_bytes())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn only_a_vote_for_itself_in_an_epoch_that_it_has_not_won_is_withdrawn() -> Result<()> {
        let log = tempfile::tempdir()?;
        withdraw(log.path(), 3)?;
        fs::create_dir(log.path().join(METADATA_LOG))?;
        let after = |text: &str| {
            let file = log.path().join(METADATA_LOG).join(STATE);
            fs::write(&file, text)?;
            withdraw(log.path(), 3)?;
            anyhow::Ok(fs::read_to_string(file)?)
        };
        let state = |leader: i32, voted: i32, directory: &str, version: i32| {
            json!({"leaderId": leader, "leaderEpoch": 10, "votedId": voted, "votedDirectoryId": directory, "data_version": version})
                .to_string()
        };
        let own = "Mul6o6YLLldHVAKHr4NdIg";
        for winner in [-1, 0, 2] {
            assert_eq!(after(&state(winner, 3, own, 1))?, state(winner, -1, NO_DIRECTORY, 1));
        }
        for kept in [state(3, 3, own, 1), state(2, 2, own, 1), state(2, 3, own, 2), "{".into()] {
            assert_eq!(after(&kept)?, kept);
        }
        Ok(())
    }
}
