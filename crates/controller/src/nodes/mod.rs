//! Pools of nodes, whatever server they run: their StatefulSets, pods, PVCs and PDBs, and their restarts.

pub mod bootstrap;
pub mod config_maps;
pub mod drain;
pub mod inventory;
pub mod kept_template;
pub mod node;
pub mod node_labels;
pub mod node_set;
pub mod node_sets;
pub mod own_host;
pub mod pdb;
pub mod pod_template;
pub mod pods;
pub mod pvcs;
pub mod refused_volumes;
pub mod resize;
pub mod restart;
pub mod revision;
pub mod roll_record;
pub mod rolling_restart;
pub mod scale_down;
pub mod statefulset;
pub mod storage_class;
pub mod volume_growth;
pub mod writes;
