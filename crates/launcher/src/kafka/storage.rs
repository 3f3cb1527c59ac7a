//! Finds a node's empty volumes, and formats those and no others.

mod further;

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fs_err as fs;
use quorate_node_spec::{
    CONTROLLER_PORT, EmptyReport, EmptyVolumes, KafkaLayout, KafkaVolume, LEAVING_VOLUMES, Loss, Permit, Purpose,
    Refusal, STRIMZI_LOG_DIRECTORY, Settings, path,
};

use self::further::{Further, Usage};
use super::java::Java;
use super::{META, METADATA_LOG, PROPERTIES, origin};

const CLEAN_SHUTDOWN: &str = ".kafka_cleanshutdown";
const STAGING_PROPERTIES: &str = "/quorate/run/formatting.properties";

/// The names of the volumes that have left the spec.
pub fn leaving_volumes() -> Result<Vec<String>> {
    Ok(crate::files::read_json_if_present(path::LIVE, LEAVING_VOLUMES)?.unwrap_or_default())
}

/// A node's volumes, as the launcher found them when it started.
pub struct Storage<'a> {
    node_id: i32,
    layout: &'a KafkaLayout,
    /// The volume with the metadata log.
    first: &'a KafkaVolume,
    further: Vec<Further<'a>>,
    /// The further volumes that were log directories at the last start, mounted now or not.
    were_used: Vec<String>,
    /// The volumes to format, in the order of the layout.
    unformatted: Vec<&'a KafkaVolume>,
}

impl<'a> Storage<'a> {
    pub fn inspect(layout: &'a KafkaLayout, node_id: i32, leaving: &[String]) -> Result<Self> {
        let (first, others) = layout.volumes.split_first().context("the node's layout has no volume")?;
        layout.volumes.iter().try_for_each(|volume| check_directories(volume, node_id))?;
        let has_run = is_formatted(&first.log_path(node_id))?;
        let were_used = match further::read_in_use(Path::new(&first.mount_path))? {
            Some(names) => names,
            // Strimzi keeps no list, and uses every volume. So one that is empty has been lost, and is not new.
            None if layout.from_strimzi && has_run => others.iter().map(|volume| volume.name.clone()).collect(),
            None => Vec::new(),
        };
        let inspect = |volume: &'a KafkaVolume| {
            Further::inspect(volume, node_id, were_used.contains(&volume.name), leaving.contains(&volume.name))
        };
        let further = others.iter().map(inspect).collect::<Result<Vec<_>>>()?;

        let mut unformatted = Vec::from_iter((!has_run).then_some(first));
        unformatted.extend(further.iter().filter(|it| it.usage == Usage::Format).map(|it| it.volume));
        Ok(Self { node_id, layout, first, further, were_used, unformatted })
    }

    /// The layout without the volumes that are no longer log directories.
    pub fn layout_in_use(&self) -> KafkaLayout {
        let further = self.further.iter().filter(|it| it.is_log_directory()).map(|it| it.volume);
        KafkaLayout { volumes: [self.first].into_iter().chain(further).cloned().collect(), ..self.layout.clone() }
    }

    /// Where the launcher keeps its own files.
    pub fn first_mount(&self) -> &Path {
        Path::new(&self.first.mount_path)
    }

    /// The log directory that has the metadata log.
    pub fn first_log_directory(&self) -> PathBuf {
        self.first.log_path(self.node_id)
    }

    /// Why no server may start: the metadata log is another cluster's, an unformatted volume is not empty, or a volume has
    /// come back with old copies of the node's partitions.
    pub fn refusal(&self, own_domain: &str) -> Result<Option<Refusal>> {
        if !self.unformatted.contains(&self.first)
            && let Some(copy) = origin::copy_of(&self.first_log_directory(), own_domain)?
        {
            return Ok(Some(copy));
        }
        if let Some(duplicate) = self.duplicate()? {
            return Ok(Some(Refusal::UnknownData { path: duplicate.display().to_string() }));
        }
        let mut empty = self.unformatted.iter().copied().chain(self.written_off());
        empty.find_map(|volume| unknown_data(volume, self.node_id).transpose()).transpose()
    }

    /// A partition on a volume that was not in use, which another volume has too. Kafka would die on it.
    fn duplicate(&self) -> Result<Option<PathBuf>> {
        for returned in self.further.iter().filter(|it| !it.was_used && !it.partitions.is_empty()) {
            let elsewhere = self.partitions_except_on(Some(returned.volume))?;
            if let Some(partition) = returned.partitions.intersection(&elsewhere).next() {
                return Ok(Some(returned.volume.log_path(self.node_id).join(partition)));
            }
        }
        Ok(None)
    }

    fn partitions_except_on(&self, except: Option<&KafkaVolume>) -> Result<BTreeSet<String>> {
        let mut partitions = further::partitions(&self.first_log_directory())?.unwrap_or_default();
        partitions.remove(METADATA_LOG);
        let others = self.further.iter().filter(|it| Some(it.volume) != except);
        partitions.extend(others.flat_map(|it| it.partitions.iter().cloned()));
        Ok(partitions)
    }

    fn written_off(&self) -> impl Iterator<Item = &'a KafkaVolume> {
        self.further.iter().filter(|it| it.usage == Usage::WriteOff).map(|it| it.volume)
    }

    /// The volumes that need a permit, if there are any. They are empty unless there is a [`Self::refusal`].
    pub fn empty_report(&self) -> Result<Option<EmptyReport>> {
        let mounted = self.unformatted.iter().copied().chain(self.written_off()).map(|volume| &volume.name);
        let is_mounted = |name: &String| self.layout.volumes.iter().any(|volume| volume.name == *name);
        let missing = self.were_used.iter().filter(|name| !is_mounted(name));
        let names: Vec<String> = mounted.chain(missing).cloned().collect();
        if names.is_empty() {
            return Ok(None);
        }
        let has_lost = names.iter().any(|name| *name == self.first.name || self.were_used.contains(name));
        let loss = if has_lost { Loss::AllBut(self.partitions_except_on(None)?) } else { Loss::Nothing };
        Ok(Some(EmptyReport { volumes: EmptyVolumes(names), loss }))
    }

    /// Lists the volumes that the server is about to use, and then releases those that are leaving.
    pub fn record_usage(&self) -> Result<()> {
        let in_use = self.further.iter().filter(|it| it.is_log_directory());
        let names = Vec::from_iter(in_use.map(|it| it.volume.name.clone()));
        let is_released =
            |name: &String| self.further.iter().any(|it| it.volume.name == *name && it.usage == Usage::Release);
        // After a clean start, Kafka could elect this broker for the partitions that it has lost and makes anew, empty.
        let marker = self.first_log_directory().join(CLEAN_SHUTDOWN);
        if self.were_used.iter().any(|name| !names.contains(name) && !is_released(name)) && marker.exists() {
            fs::remove_file(marker)?;
        }
        if names != self.were_used || self.layout.from_strimzi {
            further::write_in_use(self.first_mount(), &names)?;
        }
        self.further.iter().filter(|it| it.usage == Usage::Release).try_for_each(|it| it.release(self.node_id))
    }

    /// Kafka's storage tool writes several files. So it formats a staging directory, which is then renamed to the log
    /// directory, and a crash leaves each volume either formatted or empty. A rename cannot span disks, so the tool runs
    /// once for each volume. `is_dynamic_controller` is false for a broker, and for a controller of a static quorum.
    pub fn format(&self, java: &Java, is_dynamic_controller: bool, permit: &Permit) -> Result<()> {
        for volume in &self.unformatted {
            ensure!(permit.covers(&volume.name), "the permit is not for the volume {}", volume.name);
            eprintln!("quorate: formatting the empty volume {} for cluster {}", volume.name, permit.cluster_id);
            let staging = volume.staging_path();
            if staging.exists() {
                fs::remove_dir_all(&staging).context("cannot clear an interrupted format")?;
            }
            // In a properties file the last line for a key wins.
            let redirect = crate::java::properties(&self.staging_settings(volume));
            fs::write(STAGING_PROPERTIES, fs::read_to_string(PROPERTIES)? + &redirect)?;
            let arguments = self.arguments(volume, is_dynamic_controller, permit);
            let status = java.storage_tool().args(arguments).status().context("cannot run java")?;
            ensure!(status.success(), "Kafka's storage tool failed ({status}); its output is above");
            fs::rename(&staging, volume.log_path(self.node_id))?;
            fs::File::open(&volume.mount_path)?.sync_all()?;
        }
        Ok(())
    }

    /// Points the storage tool at the volume's staging directory.
    fn staging_settings(&self, volume: &KafkaVolume) -> Settings {
        let mut settings = Settings::from([("log.dirs".to_owned(), volume.staging_path().display().to_string())]);
        if volume != self.first {
            // Or the tool would start a second metadata log here. The first volume is formatted by now.
            settings.insert("metadata.log.dir".to_owned(), self.first_log_directory().display().to_string());
        }
        settings
    }

    fn arguments(&self, volume: &KafkaVolume, is_dynamic_controller: bool, permit: &Permit) -> Vec<String> {
        let is_first = volume == self.first;
        let mut arguments = vec![
            "format".to_owned(),
            format!("--config={STAGING_PROPERTIES}"),
            format!("--cluster-id={}", permit.cluster_id),
        ];
        arguments.extend(permit.release.iter().map(|release| format!("--release-version={release}")));
        match &permit.purpose {
            Purpose::Bootstrap(voters) if is_first => {
                let voters: Vec<_> = voters
                    .iter()
                    .map(|voter| format!("{}@{}:{CONTROLLER_PORT}:{}", voter.id, voter.host, voter.directory_id))
                    .collect();
                arguments.push(format!("--initial-controllers={}", voters.join(",")));
            }
            _ if is_dynamic_controller => arguments.push("--no-initial-controllers".to_owned()),
            _ => {}
        }
        if !is_first {
            arguments.push("--ignore-formatted".to_owned());
        }
        arguments
    }
}

/// The staging directory is deleted before a format, so it must not be the log directory, contain it, or lie elsewhere.
fn check_directories(volume: &KafkaVolume, node_id: i32) -> Result<()> {
    let is_plain = |name: &str| Path::new(name).file_name() == Some(OsStr::new(name));
    ensure!(
        is_plain(&volume.log_directory)
            && is_plain(&volume.staging_directory)
            && volume.log_path(node_id) != volume.staging_path(),
        "the log directory and the staging directory of the volume {} must be two different names, with no slash",
        volume.name
    );
    Ok(())
}

fn is_formatted(log_directory: &Path) -> Result<bool> {
    Ok(fs::exists(log_directory.join(META))?)
}

/// Searches a volume that is not formatted, since other operators and images keep Kafka's data in other directories.
fn unknown_data(volume: &KafkaVolume, node_id: i32) -> Result<Option<Refusal>> {
    let log = volume.log_path(node_id);
    // The staging directory is renamed to this one, so any file at all is in the way here.
    if log.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        return Ok(Some(Refusal::UnknownData { path: log.display().to_string() }));
    }
    let mount = Path::new(&volume.mount_path);
    match crate::volume::unknown_data(mount, &volume.staging_directory, is_kafkas)? {
        None => strimzis_directory(mount),
        refusal => Ok(refusal),
    }
}

/// Even an empty one shows that the volume has been a node's under Strimzi.
fn strimzis_directory(mount: &Path) -> Result<Option<Refusal>> {
    for entry in fs::read_dir(mount)? {
        let entry = entry?;
        if entry.file_name().to_string_lossy().starts_with(STRIMZI_LOG_DIRECTORY) && entry.path().is_dir() {
            return Ok(Some(Refusal::UnknownData { path: entry.path().display().to_string() }));
        }
    }
    Ok(None)
}

/// Whether Kafka gives this name to a file or directory of its own. A segment is named after its 20-digit offset.
fn is_kafkas(path: &Path) -> bool {
    let name = path.file_name().and_then(OsStr::to_str).unwrap_or_default();
    let is_offset = |stem: &str| stem.len() == 20 && stem.bytes().all(|byte| byte.is_ascii_digit());
    [META, METADATA_LOG, "bootstrap.checkpoint", "partition.metadata", "leader-epoch-checkpoint"].contains(&name)
        || name.ends_with("-offset-checkpoint")
        || name.split_once('.').is_some_and(|(stem, _)| is_offset(stem))
}

#[cfg(test)]
mod tests {
    use quorate_node_spec::Voter;

    use super::*;

    fn mounted_at(name: &str, mount: &Path) -> KafkaVolume {
        let default = KafkaLayout::default().volumes.remove(0);
        KafkaVolume { name: name.into(), mount_path: mount.display().to_string(), ..default }
    }

    /// The volumes `data` and `more`, in directories of those names.
    fn two_volumes(root: &Path) -> KafkaLayout {
        let volumes = ["data", "more"].map(|name| mounted_at(name, &root.join(name))).into();
        KafkaLayout { volumes, ..KafkaLayout::default() }
    }

    #[test]
    fn a_volume_is_empty_only_if_nothing_on_it_looks_like_kafkas_data() -> Result<()> {
        let cases: [(&str, &[&str], Option<&str>); 14] = [
            ("new", &["lost+found/"], None),
            ("wiped", &["log/", "quorate-node-labels.json", "quorate-addresses.json"], None),
            ("a format that was cut short", &["formatting/meta.properties"], None),
            ("a sidecar's files", &["dumps/java_pid1.hprof", "gc.log", "plugins/a/b.jar"], None),
            ("the storage's own snapshots", &[".snapshot/hourly/log/meta.properties"], None),
            ("Strimzi", &["lost+found/", "kafka-log0/meta.properties", "kafka-log0/.lock"], Some("kafka-log0")),
            ("what is left of Strimzi", &["kafka-log12/"], Some("kafka-log12")),
            ("a sidecar's log", &["kafka-log.txt"], None),
            ("Bitnami", &["data/__cluster_metadata-0/"], Some("data")),
            ("at the top", &["meta.properties"], Some("")),
            ("only segments", &["a/b/orders-0/00000000000000000042.log"], Some("a/b/orders-0")),
            ("only checkpoints", &["old/replication-offset-checkpoint"], Some("old")),
            ("what fsck saved", &["lost+found/#12/partition.metadata"], Some("lost+found/#12")),
            ("no meta.properties", &["log/orders-0/"], Some("log")),
        ];
        for (case, files, expected) in cases {
            let volume = crate::volume::with_files(files)?;
            assert!(!is_formatted(&volume.path().join("log"))?, "{case}");
            let found = unknown_data(&mounted_at("data", volume.path()), 0)?.map(|refusal| match refusal {
                Refusal::UnknownData { path } => path.into(),
                other => panic!("{other:?}"),
            });
            assert_eq!(found, expected.map(|directory| volume.path().join(directory)), "{case}");
        }
        assert!(is_formatted(&Path::new(crate::RELEASED_VOLUMES).join("broker/log"))?);
        Ok(())
    }

    #[test]
    fn each_volume_is_reported_empty_or_refused_by_itself() -> Result<()> {
        let (data, more) = ("data/log/meta.properties", "more/log/meta.properties");
        for (files, answer, refused) in [
            ([data, more], None, None),
            (["data/", more], Some("quorate: the disk is empty"), None),
            ([data, "more/"], Some("quorate: these volumes are empty: more"), None),
            (["data/", "more/"], Some("quorate: these volumes are empty: data,more"), None),
            ([data, "more/old/meta.properties"], Some("quorate: these volumes are empty: more"), Some("more/old")),
        ] {
            let root = crate::volume::with_files(&files)?;
            let layout = two_volumes(root.path());
            let storage = Storage::inspect(&layout, 0, &[])?;
            assert_eq!(storage.empty_report()?.map(|empty| empty.volumes.line()).as_deref(), answer, "{files:?}");
            let refusal =
                refused.map(|path| Refusal::UnknownData { path: root.path().join(path).display().to_string() });
            assert_eq!(storage.refusal("a-nodes.ns.svc")?, refusal, "{files:?}");
        }
        Ok(())
    }

    /// A node that has started on `data` and `more`, with these further files.
    fn after_a_start(files: &[&str]) -> Result<tempfile::TempDir> {
        let formatted = ["data/log/meta.properties", "data/log/__cluster_metadata-0/", "more/log/meta.properties"];
        let root = crate::volume::with_files(&[&formatted[..], files].concat())?;
        Storage::inspect(&two_volumes(root.path()), 0, &[])?.record_usage()?;
        Ok(root)
    }

    fn report(storage: &Storage<'_>) -> Result<String> {
        Ok(storage.empty_report()?.map(|report| report.text()).unwrap_or_default())
    }

    #[test]
    fn a_start_is_clean_only_if_no_partition_went_with_a_volume() -> Result<()> {
        for (case, is_mounted, leaving, is_clean) in [
            ("unchanged", true, vec![], true),
            ("emptied", true, vec!["more".to_owned()], true),
            ("lost", false, vec![], false),
        ] {
            let marker = format!("data/log/{CLEAN_SHUTDOWN}");
            let root = after_a_start(&[&marker])?;
            let mut layout = two_volumes(root.path());
            layout.volumes.truncate(if is_mounted { 2 } else { 1 });
            Storage::inspect(&layout, 0, &leaving)?.record_usage()?;
            assert_eq!(root.path().join(marker).exists(), is_clean, "{case}");
        }
        Ok(())
    }

    #[test]
    fn a_leaving_volume_is_used_until_it_has_no_partitions_and_is_new_if_it_comes_back() -> Result<()> {
        let root = after_a_start(&["more/log/orders-0/", "more/log/old-0.0f3a-delete/00000000000000000000.log"])?;
        let (layout, leaving) = (two_volumes(root.path()), ["more".to_owned()]);
        let storage = Storage::inspect(&layout, 0, &leaving)?;
        storage.record_usage()?;
        assert_eq!(storage.layout_in_use(), layout);

        fs::rename(root.path().join("more/log/orders-0"), root.path().join("data/log/orders-0"))?;
        let storage = Storage::inspect(&layout, 0, &leaving)?;
        assert_eq!((storage.layout_in_use().volumes.len(), report(&storage)?.as_str()), (1, ""));
        storage.record_usage()?;
        assert_eq!(report(&Storage::inspect(&storage.layout_in_use(), 0, &[])?)?, "");

        let back = Storage::inspect(&layout, 0, &[])?;
        assert_eq!(report(&back)?, "quorate: these volumes are empty: more\nthey have never been used");
        assert_eq!(back.refusal("a-nodes.ns.svc")?, None);
        Ok(())
    }

    #[test]
    fn a_volume_in_use_that_is_wiped_or_not_mounted_needs_a_permit() -> Result<()> {
        let root = after_a_start(&["data/log/orders-0/", "more/log/orders-1/"])?;
        let both = two_volumes(root.path());
        let first_only = KafkaLayout { volumes: both.volumes[..1].to_vec(), ..KafkaLayout::default() };
        let expected = "quorate: these volumes are empty: more\nthe other volumes have: orders-0";
        assert_eq!(report(&Storage::inspect(&first_only, 0, &["more".to_owned()])?)?, expected);

        fs::remove_dir_all(root.path().join("more/log"))?;
        assert_eq!(report(&Storage::inspect(&both, 0, &[])?)?, expected);
        assert_eq!(report(&Storage::inspect(&both, 0, &["more".to_owned()])?)?, expected);
        Ok(())
    }

    #[test]
    fn a_volume_that_comes_back_with_an_old_copy_of_a_partition_is_refused() -> Result<()> {
        for (on_first, is_refused) in [("data/log/orders-0/", true), ("data/log/orders-1/", false)] {
            let files = ["data/log/meta.properties", on_first, "more/log/meta.properties", "more/log/orders-0/"];
            let root = crate::volume::with_files(&files)?;
            let path = root.path().join("more/log/orders-0").display().to_string();
            let refusal = Storage::inspect(&two_volumes(root.path()), 0, &[])?.refusal("a-nodes.ns.svc")?;
            assert_eq!(refusal, is_refused.then_some(Refusal::UnknownData { path }));
        }
        Ok(())
    }

    /// The volumes `data-0` and `data-1` of node 7, in directories of those names.
    fn strimzis(root: &Path) -> KafkaLayout {
        let layout = KafkaLayout::strimzi("data-0");
        let volume = |name: &str| KafkaVolume {
            mount_path: root.join(name).display().to_string(),
            ..layout.further_volume(name)
        };
        let volumes = ["data-0", "data-1"].map(volume).into();
        KafkaLayout { volumes, ..layout }
    }

    #[test]
    fn strimzis_volumes_are_used_as_they_are_and_an_empty_one_has_been_lost() -> Result<()> {
        let (first, second) = ("data-0/kafka-log7/meta.properties", "data-1/kafka-log7/meta.properties");
        let lost = "quorate: these volumes are empty: data-1\nthe other volumes have: t-0";
        for (files, expected, is_refused) in [
            (vec![first, "data-0/kafka-log7/t-0/", second, "data-1/kafka-log7/t-1/"], "", false),
            (vec![first, "data-0/kafka-log7/t-0/", "data-1/"], lost, false),
            (vec![first, "data-0/kafka-log7/t-0/", "data-1/kafka-log8/meta.properties"], lost, true),
            (vec!["data-0/", "data-1/"], "quorate: these volumes are empty: data-0,data-1", false),
        ] {
            let root = crate::volume::with_files(&files)?;
            let layout = strimzis(root.path());
            let storage = Storage::inspect(&layout, 7, &[])?;
            assert_eq!(report(&storage)?, expected, "{files:?}");
            assert_eq!(storage.refusal("a-kafka-brokers.ns.svc")?.is_some(), is_refused, "{files:?}");
        }
        Ok(())
    }

    #[test]
    fn a_volume_that_is_added_after_a_takeover_is_new() -> Result<()> {
        let root = crate::volume::with_files(&["data-0/kafka-log7/meta.properties", "data-1/"])?;
        let both = strimzis(root.path());
        let first_only = KafkaLayout { volumes: both.volumes[..1].to_vec(), ..both.clone() };
        Storage::inspect(&first_only, 7, &[])?.record_usage()?;
        let expected = "quorate: these volumes are empty: data-1\nthey have never been used";
        assert_eq!(report(&Storage::inspect(&both, 7, &[])?)?, expected);
        Ok(())
    }

    #[test]
    fn a_copy_of_another_clusters_volume_is_refused() -> Result<()> {
        let volumes = vec![mounted_at("data", &Path::new(crate::RELEASED_VOLUMES).join("controller"))];
        let layout = KafkaLayout { volumes, ..KafkaLayout::default() };
        let (storage, original) = (Storage::inspect(&layout, 0, &[])?, "demo-nodes.from-release.svc");
        assert_eq!(storage.refusal(original)?, None);
        assert_eq!(storage.refusal("demo-nodes.drill.svc")?, Some(Refusal::Copy { domain: original.into() }));
        Ok(())
    }

    #[test]
    fn only_the_first_volume_gets_the_metadata_log_and_the_initial_controllers() -> Result<()> {
        let root = crate::volume::with_files(&[])?;
        let layout = two_volumes(root.path());
        let (storage, data, more) = (Storage::inspect(&layout, 0, &[])?, &layout.volumes[0], &layout.volumes[1]);
        let bootstrap = Purpose::Bootstrap(vec![Voter { id: 0, host: "h".into(), directory_id: "d".into() }]);
        for (volume, is_controller, purpose, expected) in [
            (data, true, bootstrap.clone(), "--initial-controllers=0@h:9090:d"),
            (data, true, Purpose::Join, "--no-initial-controllers"),
            (data, false, Purpose::Join, ""),
            (more, true, bootstrap, "--no-initial-controllers --ignore-formatted"),
            (more, false, Purpose::Join, "--ignore-formatted"),
        ] {
            let volumes = vec![volume.name.clone()];
            let permit = Permit { cluster_id: "c".into(), release: Some("4.3".into()), purpose, volumes };
            let arguments = storage.arguments(volume, is_controller, &permit);
            assert_eq!(arguments[2..4], ["--cluster-id=c", "--release-version=4.3"]);
            assert_eq!(arguments[4..].join(" "), expected);
        }
        let setting = |key: &str, path: &str| (key.to_owned(), root.path().join(path).display().to_string());
        assert_eq!(storage.staging_settings(data), Settings::from([setting("log.dirs", "data/formatting")]));
        assert_eq!(
            storage.staging_settings(more),
            Settings::from([setting("log.dirs", "more/formatting"), setting("metadata.log.dir", "data/log")])
        );
        Ok(())
    }

    #[test]
    fn a_layout_in_which_a_format_could_delete_data_is_refused() {
        for (log, staging, is_valid) in [
            ("kafka-log{id}", "formatting", true),
            ("log", "log", false),
            ("kafka-log{id}", "kafka-log0", false),
            ("a/log", "a", false),
            ("log", "", false),
            ("log", ".", false),
            ("log", "..", false),
            ("log", "/other", false),
        ] {
            let (log_directory, staging_directory) = (log.to_owned(), staging.to_owned());
            let volume = KafkaVolume { log_directory, staging_directory, ..mounted_at("data", Path::new("/data")) };
            assert_eq!(check_directories(&volume, 0).is_ok(), is_valid, "{log} and {staging}");
        }
    }
}
