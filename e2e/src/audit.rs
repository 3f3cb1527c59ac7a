//! The operator's writes, as the API server logged them.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};

use anyhow::Result;
use serde_json::Value;

use crate::shell::variable;

pub struct Audit {
    from: u64,
}

#[derive(Debug)]
pub struct Write {
    pub verb: String,
    pub resource: String,
    pub namespace: String,
    pub name: String,
}

impl Audit {
    pub fn from_now() -> Result<Self> {
        Ok(Self { from: std::fs::metadata(variable("QUORATE_AUDIT_LOG")?)?.len() })
    }

    pub fn writes(&self) -> Result<Vec<Write>> {
        let mut log = File::open(variable("QUORATE_AUDIT_LOG")?)?;
        log.seek(SeekFrom::Start(self.from))?;
        // The first and the last line may be cut.
        let entries = BufReader::new(log)
            .lines()
            .map_while(Result::ok)
            .filter_map(|line| serde_json::from_str::<Value>(&line).ok());
        let ours = entries.filter(|entry| entry["user"]["username"] == "system:serviceaccount:quorate:quorate");
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let write = |entry: Value| {
            let object = &entry["objectRef"];
            Write {
                verb: text(&entry["verb"]),
                resource: text(&object["resource"]),
                namespace: text(&object["namespace"]),
                name: text(&object["name"]),
            }
        };
        Ok(ours.map(write).collect())
    }
}
