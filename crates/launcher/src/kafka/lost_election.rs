//! Works around a crash loop in Kafka.
//!
//! If the file `quorum-state` says that a node last voted for itself, Kafka starts it as a candidate, even if the file also
//! says that another node won. If the node has since been removed from the voters, Kafka then exits at every start.

use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use super::METADATA_LOG;
use crate::files;

const STATE: &str = "quorum-state";
/// Kafka's zero UUID.
const NO_DIRECTORY: &str = "AAAAAAAAAAAAAAAAAAAAAA";

/// Clears the node's vote for itself, unless it won that election.
///
/// The node may then vote again in the same epoch. That cannot elect two leaders: its first vote counted only for itself,
/// and it is no longer a candidate in that epoch.
pub fn withdraw(log_directory: &Path, node: i32) -> Result<()> {
    let directory = log_directory.join(METADATA_LOG);
    // A file that cannot be read is Kafka's to report.
    let Ok(mut state) = files::read_json::<Value>(&directory, STATE) else { return Ok(()) };
    let is_known_format = matches!(state["data_version"].as_i64(), Some(0 | 1));
    if !is_known_format || state["votedId"] != node || state["leaderId"] == node {
        return Ok(());
    }
    eprintln!("quorate: withdrawing from the election that this node has not won");
    state["votedId"] = json!(-1);
    // Only data_version 1 has this field.
    if let Some(voted_directory) = state.get_mut("votedDirectoryId") {
        *voted_directory = json!(NO_DIRECTORY);
    }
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

    #[test]
    fn a_vote_is_withdrawn_from_a_file_with_data_version_0() -> Result<()> {
        let released = Path::new(crate::RELEASED_VOLUMES).join("broker/log").join(METADATA_LOG);
        let released: Value = files::read_json(released, STATE)?;
        assert!(released["data_version"] == 0 && released.get("votedDirectoryId").is_none(), "{released}");
        let state = |leader: i32, voted: i32| {
            let mut state = released.clone();
            (state["leaderId"], state["votedId"]) = (json!(leader), json!(voted));
            state
        };
        let log = crate::volume::with_files(&["__cluster_metadata-0/"])?;
        let directory = log.path().join(METADATA_LOG);
        for (case, leader, voted, voted_after) in [
            ("another node won", 0, 3, -1),
            ("nobody has won", -1, 3, -1),
            ("it won", 3, 3, 3),
            ("it voted for another node", 0, 0, 0),
        ] {
            fs::write(directory.join(STATE), state(leader, voted).to_string())?;
            withdraw(log.path(), 3)?;
            assert_eq!(files::read_json::<Value>(&directory, STATE)?, state(leader, voted_after), "{case}");
        }
        Ok(())
    }
}
