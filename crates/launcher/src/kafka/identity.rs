//! Whether a node's formatted volumes are its own, and each in its place.

use std::path::Path;

use fs_err as fs;
use quorate_node_spec::{KafkaLayout, Refusal};

use super::{META, METADATA_LOG};

/// Refuses a volume of another node or another cluster, and a further volume that has the metadata log.
///
/// Kafka would start a second metadata log on the first volume, and a controller would then vote with none of its records.
pub fn refusal(layout: &KafkaLayout, node_id: i32, cluster_id: Option<&str>) -> Option<Refusal> {
    layout.volumes.iter().enumerate().find_map(|(index, volume)| {
        let directory = volume.log_path(node_id);
        let has_misplaced_log = index > 0 && directory.join(METADATA_LOG).exists();
        let objection = other_owner(&directory, node_id, cluster_id)
            .or_else(|| has_misplaced_log.then(|| "it has the metadata log, and is not the first volume".to_owned()))?;
        eprintln!("quorate: the volume {} cannot be used: {objection}", volume.name);
        Some(Refusal::UnknownData { path: directory.display().to_string() })
    })
}

fn other_owner(log_directory: &Path, node_id: i32, cluster_id: Option<&str>) -> Option<String> {
    // A volume that is empty or has failed is judged elsewhere.
    let meta = fs::read_to_string(log_directory.join(META)).ok()?;
    let differs = |key: &str, own: &str| {
        let found = meta.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='))?.trim();
        (found != own).then(|| format!("its {META} has {key}={found}, and this node has {own}"))
    };
    differs("node.id", &node_id.to_string()).or_else(|| differs("cluster.id", cluster_id?))
}

#[test]
fn a_volume_must_be_of_this_node_and_this_cluster_and_in_its_place() -> anyhow::Result<()> {
    let meta = |cluster: &str, node: i32| format!("#\n#A date\ncluster.id={cluster}\r\nnode.id={node}\nversion=1\n");
    // The second volume's file, the volume with the metadata log, the expected cluster, and whether it is refused.
    for (case, second, with_log, cluster, is_refused) in [
        ("its own", Some(meta("ours", 7)), "data-0", Some("ours"), false),
        ("an empty one", None, "data-0", Some("ours"), false),
        ("another node's", Some(meta("ours", 70)), "data-0", None, true),
        ("another cluster's", Some(meta("theirs", 7)), "data-0", Some("ours"), true),
        ("no cluster is expected", Some(meta("theirs", 7)), "data-0", None, false),
        ("the two are swapped", Some(meta("ours", 7)), "data-1", Some("ours"), true),
    ] {
        let log = format!("{with_log}/kafka-log7/{METADATA_LOG}/");
        let root = crate::volume::with_files(&["data-0/kafka-log7/", "data-1/kafka-log7/", &log])?;
        let mut layout = KafkaLayout::strimzi("data-0");
        layout.volumes.push(layout.further_volume("data-1"));
        for (volume, content) in layout.volumes.iter_mut().zip([Some(meta("ours", 7)), second]) {
            volume.mount_path = root.path().join(&volume.name).display().to_string();
            content.map(|content| fs::write(volume.log_path(7).join(META), content)).transpose()?;
        }
        let path = layout.volumes[1].log_path(7).display().to_string();
        assert_eq!(refusal(&layout, 7, cluster), is_refused.then_some(Refusal::UnknownData { path }), "{case}");
    }
    Ok(())
}
