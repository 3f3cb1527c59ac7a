//! The membership that a member starts with: ZooKeeper's dynamic configuration file, which lists the servers.
//!
//! It is always the newest that ZooKeeper itself wrote. Members that started on an older one could elect a second leader.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fs_err as fs;
use quorate_node_spec::Refusal;
use quorate_node_spec::zookeeper::{PeerType, server_line};

use crate::files;

/// ZooKeeper takes a file's version from the end of its name, in hexadecimal.
const COMMITTED: &str = "zoo.cfg.dynamic.";
/// The prefix of a copy of the newest file that also lists this member, as an observer.
const WITH_SELF: &str = "joining.";

pub struct Membership<'a>(&'a Path);

impl<'a> Membership<'a> {
    pub fn open(directory: &'a Path) -> Result<Self> {
        fs::create_dir_all(directory)?;
        Ok(Self(directory))
    }

    fn versions(&self, prefix: &str) -> Result<Vec<u64>> {
        let entries = fs::read_dir(self.0)?.collect::<Result<Vec<_>, _>>()?;
        let version =
            |entry: &fs::DirEntry| u64::from_str_radix(entry.file_name().to_str()?.strip_prefix(prefix)?, 16).ok();
        Ok(entries.iter().filter_map(version).collect())
    }

    fn file(&self, prefix: &str, version: u64) -> PathBuf {
        self.0.join(format!("{prefix}{version:x}"))
    }

    pub fn newest(&self) -> Result<Option<u64>> {
        Ok(self.versions(COMMITTED)?.into_iter().max())
    }

    /// Refuses a volume that was copied from another ensemble. A member connects to the servers in the newest file, so it
    /// would join that ensemble.
    pub fn copy_of(&self, own_domain: &str) -> Result<Option<Refusal>> {
        let Some(newest) = self.newest()? else { return Ok(None) };
        let lines = files::read_text(self.0, &format!("{COMMITTED}{newest:x}"))?;
        let domain = |line: &str| {
            let (host, _ports) = line.strip_prefix("server.")?.split_once('=')?.1.split_once(':')?;
            Some(host.split_once('.')?.1.to_owned())
        };
        Ok(crate::volume::copy_of(own_domain, lines.lines().filter_map(domain).collect()))
    }

    /// Writes the voters from a permit as version 0, so that any file which ZooKeeper has written is newer.
    pub fn begin(&self, voters: &[String]) -> Result<()> {
        files::write_durably(&self.file(COMMITTED, 0), voters.join("\n").as_bytes())
    }

    /// The file for `dynamicConfigFile`. Also removes the older files, which ZooKeeper never does.
    pub fn file_for(&self, id: i32, host: &str) -> Result<PathBuf> {
        let newest = self.newest()?.context("there is no membership")?;
        for prefix in [COMMITTED, WITH_SELF] {
            for version in self.versions(prefix)?.into_iter().filter(|version| *version < newest) {
                fs::remove_file(self.file(prefix, version))?;
            }
        }
        let committed = self.file(COMMITTED, newest);
        let lines = fs::read_to_string(&committed)?;
        if lines.lines().any(|line| line.starts_with(&format!("server.{id}="))) {
            return Ok(committed);
        }
        // ZooKeeper refuses to start a member that is not listed, so it is added as an observer. The file's version is one
        // below the newest: the member then adopts the real list from the first peer that it reaches, but no older list.
        // That makes it follow the leader, which it must do before it can be added as a voter.
        let with_self = self.file(WITH_SELF, newest.saturating_sub(1));
        files::write_durably(
            &with_self,
            format!("{lines}\n{}\n", server_line(id, host, PeerType::Observer)).as_bytes(),
        )?;
        Ok(with_self)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn with_files(files: &[(&str, &str)]) -> tempfile::TempDir {
        let directory = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, content)| fs::write(directory.path().join(name), content).unwrap());
        directory
    }

    #[test]
    fn a_volume_of_the_last_release_is_known_under_its_own_name_only() {
        let directory = Path::new(crate::RELEASED_VOLUMES).join("zookeeper/quorate");
        let (membership, own) = (Membership::open(&directory).unwrap(), "zk-zookeeper-nodes.from-release.svc");
        assert_eq!(membership.copy_of(own).unwrap(), None);
        for other in ["zk-zookeeper-nodes.drill.svc", "other-zookeeper-nodes.from-release.svc"] {
            assert_eq!(membership.copy_of(other).unwrap(), Some(Refusal::Copy { domain: own.into() }));
        }
        assert_eq!(Membership::open(with_files(&[]).path()).unwrap().copy_of(own).unwrap(), None);
    }

    #[test]
    fn the_newest_committed_list_is_used_and_a_proposed_one_is_kept() {
        let directory = with_files(&[
            ("zoo.cfg.dynamic.ff", "server.1=old"),
            ("zoo.cfg.dynamic.100000002", "server.1=new"),
            ("zoo.cfg.dynamic.200000000.tmp", "server.1=torn"),
            ("zoo.cfg.dynamic.next", "server.1=proposed"),
        ]);
        let chosen = Membership::open(directory.path()).unwrap().file_for(1, "a").unwrap();
        assert_eq!(fs::read_to_string(chosen).unwrap(), "server.1=new");
        assert!(!directory.path().join("zoo.cfg.dynamic.ff").exists());
        assert!(directory.path().join("zoo.cfg.dynamic.next").exists());
    }

    #[test]
    fn a_member_that_is_not_listed_never_lists_itself_as_a_voter() {
        let directory = with_files(&[("zoo.cfg.dynamic.100000002", "server.10=x")]);
        for _ in 0..2 {
            let chosen = Membership::open(directory.path()).unwrap().file_for(1, "a").unwrap();
            assert!(chosen.ends_with("joining.100000001"));
            assert_eq!(fs::read_to_string(chosen).unwrap(), "server.10=x\nserver.1=a:2888:3888:observer;2181\n");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 32,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn among_any_files_a_member_starts_on_the_newest_voters(
            versions in prop::collection::btree_set(prop_oneof![0..20_u64, any::<u64>()], 1..5),
            strays in prop::collection::vec(r"(zoo\.cfg\.dynamic\.|joining\.)?[0-9a-f]{0,20}[g-zé]", 0..4),
            id in 1..3,
        ) {
            let directory = tempfile::tempdir()?;
            let files = versions.iter().map(|version| (format!("{COMMITTED}{version:x}"), format!("server.1=v{version}")));
            for (name, content) in files.chain(strays.into_iter().map(|name| (name, "server.1=stray".into()))) {
                fs::write(directory.path().join(name), content)?;
            }
            for _ in 0..2 {
                let chosen = fs::read_to_string(Membership::open(directory.path()).unwrap().file_for(id, "a").unwrap())?;
                let voters = Vec::from_iter(chosen.lines().filter(|line| !line.contains(":observer")));
                prop_assert_eq!(voters, [format!("server.1=v{}", versions.last().unwrap())]);
                prop_assert_eq!(chosen.matches(&format!("server.{id}=")).count(), 1);
            }
        }
    }
}
