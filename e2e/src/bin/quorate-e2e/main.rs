//! The end-to-end scenarios. Each leaves the cluster that it shares Ready.

mod admin_api;
mod apps;
mod argocd;
mod brokers;
mod certificates;
mod chart;
mod clients_ca;
mod companions;
mod connect;
mod connect_controls;
mod connect_guards;
mod controllers;
mod controls;
mod disk_space;
mod disks;
mod dns;
mod drains;
mod elasticsearch;
mod exits;
mod exporter;
mod formation;
mod gitops;
mod growth;
mod history;
mod hosts;
mod isolation;
mod jbod;
mod kubelet;
mod listeners;
mod live_config;
mod live_faults;
mod mesh;
mod metric_rules;
mod mirrors;
mod network_policies;
mod opensearch;
mod operator_upgrade;
mod overrides;
mod placement;
mod plugins;
mod previews;
mod pull_requests;
mod recovery;
mod refusals;
mod refused_writes;
mod release;
mod restores;
mod rights;
mod rolls;
mod routes;
mod runner;
mod scouts;
mod scram;
mod shared;
mod sizes;
mod solr;
mod takeover;
mod takeover_afterwards;
mod takeover_checks;
mod takeover_faults;
mod takeover_oldest;
mod takeover_refusals;
mod takeover_story;
mod telemetry;
mod tenants;
mod terminal;
mod tiered_storage;
mod topics;
mod tutorial;
mod upgrades;
mod user_install;
mod users;
mod values;
mod ways_out;
mod zones;
mod zookeeper;
mod zookeeper_faults;
mod zookeeper_sasl;

use std::process::ExitCode;

use anyhow::Result;

use crate::runner::{Scenario, Suite};

/// Each line is a suite, a scenario, and its time budget in seconds where the suite's default does not fit.
macro_rules! scenarios {
    ($($suite:ident $module:ident::$scenario:ident $(within $budget:literal)?,)*) => {
        [$(Scenario {
            name: concat!(stringify!($module), "::", stringify!($scenario)),
            suite: Suite::$suite,
            budget: [$($budget,)? Suite::$suite.budget()][0],
            run: $module::$scenario,
        }),*]
    };
}

fn main() -> Result<ExitCode> {
    if quorate_e2e::shell::is_in_guest() {
        return runner::run(&scenarios![
            Quick kubelet::kafka_runs_confined_and_takes_a_live_key_and_a_restart within 720,
            Quick kubelet::zookeeper_is_resized_and_runs_out_of_memory within 840,
        ]);
    }
    let scenarios = scenarios![
        Quick zookeeper::three_members_form_and_keep_strangers_out,
        Quick zookeeper::bad_input_harms_nothing,
        Quick zookeeper::scaling_restarts_no_member_that_stays within 420,
        Quick zookeeper::a_roll_costs_one_election,
        Quick terminal::a_restart_is_held_watched_and_resumed_as_foreseen,
        Quick zookeeper_faults::a_wiped_leader_heals_unaided,
        Quick drains::an_ensemble_is_drained_with_no_pause within 420,
        Full disks::a_members_volume_is_replaced,
        Full zookeeper::a_users_certificate_is_renewed_live_and_a_bad_one_is_refused,
        Full zookeeper::it_shrinks_to_one_and_grows_over_the_old_volumes,
        Full zookeeper::an_override_and_node_labels_reach_the_members,
        Full zookeeper_faults::all_members_return_while_the_operator_is_away,
        Full zookeeper_faults::an_empty_disk_beside_a_lagging_member_does_not_vote,
        Full zookeeper_faults::a_lost_majority_waits_for_a_person,
        Full certificates::an_ensembles_ca_is_replaced,
        Full zookeeper_faults::an_ensemble_returns_over_its_volumes,
        Full zookeeper::version_3_8_runs_and_is_upgraded,
        Full zookeeper_faults::a_member_on_a_full_disk_purges_and_starts,
        Full zookeeper_sasl::it_is_turned_on_changed_and_turned_off_under_a_writer_and_solr within 1500,
        Quick zookeeper_faults::data_moves_in_from_a_plain_zookeeper within 420,
        Full disks::an_ensembles_pvcs_go_only_as_asked,
        Quick hosts::a_new_member_waits_for_a_machine_and_one_with_a_volume_never_does,
        Quick zones::an_ensemble_that_formed_in_two_zones_restarts_once_there_are_three within 420,
        Full dns::a_roll_under_a_dns_cache_loses_nothing,
        Full drains::karpenters_taint_moves_a_pod_only_once_its_node_is_being_deleted,
        Full hosts::brokers_are_kept_apart_across_pools,
        Quick brokers::newcomers_get_their_share_and_leavers_are_emptied_first within 600,
        Quick brokers::a_topic_changes_its_replicas,
        Quick disks::a_broker_that_loses_its_disk_is_formatted_by_permit_and_refilled within 420,
        Full brokers::a_slow_scale_down_is_throttled_never_rolled_and_can_be_taken_back,
        Full controllers::a_pool_with_both_roles_hands_over_to_another_and_back,
        Full controllers::the_quorum_grows_shrinks_and_moves_to_a_new_pool within 1500,
        Quick sizes::they_change_in_place_where_they_can within 420,
        Full sizes::memory_that_moves_the_heap_is_a_restart_and_cpu_is_not,
        Full upgrades::each_is_one_roll_and_can_be_taken_back_until_the_metadata_is_raised within 1500,
        Full disks::a_lost_majority_is_not_formatted_and_returns_with_a_volume,
        Full disks::a_partition_whose_last_copy_in_sync_is_lost_waits_for_a_person,
        Full disks::a_cluster_returns_over_nothing_but_its_pvcs,
        Full disks::a_broker_that_had_an_only_replica_waits_until_the_loss_is_accepted,
        Full disks::a_replaced_broker_keeps_its_volume_if_the_other_fails_while_it_stops,
        Quick growth::from_one_broker_it_ends_as_if_born_with_three within 420,
        Full growth::from_two_brokers_its_minimum_rises,
        Full metric_rules::they_change_live_and_bad_ones_stop_no_node,
        Full plugins::a_wrong_checksum_reaches_one_node_and_its_revert_needs_no_server,
        Full tiered_storage::records_outlast_their_local_segments_a_roll_a_new_ca_and_a_new_volume,
        Full network_policies::metrics_jmx_and_a_listener_that_is_being_secured_open_only_as_asked,
        Full rights::authorization_locks_no_user_out_of_nodes_with_both_roles,
        Full solr::replicas_are_placed_by_zone_with_no_further_step,
        Full solr::it_is_drained_with_no_pause,
        Quick listeners::each_kind_carries_records_and_reloads_its_certificates within 420,
        Full listeners::a_new_broker_restarts_no_other_and_a_new_address_only_its_own,
        Full listeners::authorization_reaches_the_controllers_first,
        Full routes::a_client_behind_a_gateway_loses_nothing_in_a_roll_or_a_change_of_host,
        Full routes::each_type_replaces_the_last_and_the_same_address_restarts_nothing,
        Full clients_ca::it_is_taken_up_renewed_and_given_up_with_no_restart_and_no_client_locked_out within 900,
        Full certificates::renewal_restarts_nothing_and_a_new_ca_takes_two_rolls within 1500,
        Full certificates::an_aging_node_restarts_despite_a_hold_and_an_aging_ca_is_replaced within 1500,
        Quick topics::a_topic_is_made_changed_and_adopted_without_harm,
        Quick topics::what_would_harm_a_topic_is_refused_and_stops_no_other,
        Quick users::each_secret_works_as_it_is_and_deletion_revokes,
        Full users::changes_apply_live_and_drift_is_put_back,
        Quick users::nobody_takes_anothers_name_or_secret,
        Quick tenants::a_tenant_stays_within_its_limits_and_narrowing_deletes_no_records,
        Quick rights::the_companions_have_what_they_need_and_no_more,
        Quick pull_requests::a_plan_warns_of_what_destroys_and_shows_no_secret,
        Full pull_requests::a_team_is_planned_against_the_cluster_in_the_same_files_and_sees_no_more,
        Quick network_policies::strangers_reach_only_what_asks_who_they_are,
        Quick exporter::it_reports_a_known_lag_under_authorization_and_restarts_nothing,
        Full users::a_certificate_follows_a_new_ca_and_the_old_one_works_meanwhile,
        Full topics::a_paused_cluster_keeps_the_data_and_holds_no_deletion_for_long,
        Full topics::deleting_a_watched_namespace_does_not_hang_or_stop_the_others,
        Quick topics::deleting_a_namespace_or_the_cluster_does_not_hang within 600,
        Full rights::authorization_is_turned_on_and_the_canary_follows_growth,
        Quick refusals::the_api_server_refuses_what_needs_no_live_data,
        Quick refusals::a_malformed_cluster_or_a_foreign_child_stops_nothing_else,
        Full isolation::a_hung_cluster_and_unreadable_resources_delay_no_other,
        Full isolation::the_api_server_takes_each_limit_and_no_more,
        Full isolation::nineteen_thousand_nodes_do_not_cost_the_lease within 300,
        Quick takeover_refusals::each_cause_is_named_and_nothing_changes,
        Quick apps::bad_input_is_named,
        Quick apps::the_examples_of_nifi_and_elasticsearch_are_accepted,
        Quick solr::it_waits_for_its_ensemble_and_answers_every_query_through_a_roll within 600,
        Quick values::spellings_change_nothing_and_text_stays_intact,
        Quick values::a_secret_setting_is_a_restart_and_stays_secret,
        Quick topics::a_topic_with_records_loses_none_to_its_adoption,
        Quick previews::a_plan_changes_nothing_and_needs_no_right_to,
        Quick previews::a_preview_looks_into_no_other_namespace,
        Quick previews::every_example_and_every_import_would_be_taken,
        Quick terminal::a_rebalance_is_asked_for_and_a_report_holds_no_secret,
        Quick chart::values_are_checked_and_taken_as_people_write_them,
        Quick rights::the_operator_may_set_the_owner_of_each_kind_of_child,
        Full rights::orphans_are_adopted_where_owner_references_need_rights,
        Quick chart::pull_settings_and_assigned_users_reach_new_pods_and_restart_none,
        Quick telemetry::spans_arrive_over_either_protocol_and_logs_are_json,
        Quick telemetry::prometheus_has_every_series_of_the_alerts_and_the_dashboard within 420,
        Quick controls::hold_and_pause_keep_a_change_waiting,
        Quick controls::each_annotation_is_one_restart,
        Quick controls::an_unprotected_topic_follows_the_policy,
        Quick controls::a_listener_keeps_its_old_port_until_the_restart,
        Quick controls::a_window_holds_planned_restarts_and_nothing_else,
        Full history::it_outlives_the_operator_and_events_and_tells_what_others_did,
        Quick recovery::a_bad_setting_heals_on_revert,
        Full recovery::a_crash_loop_is_stalled_without_a_break,
        Full dns::a_node_finds_itself_without_dns,
        Quick refused_writes::additions_by_hand_are_removed_and_deleted_children_come_back,
        Full recovery::a_server_that_is_stopped_as_it_starts_does_stop,
        Quick recovery::a_pool_that_never_started_can_be_taken_back,
        Quick recovery::nothing_restarts_while_kafka_is_unreachable,
        Quick placement::a_label_is_refused_or_reported,
        Quick argocd::health_follows_a_cluster_through_its_states,
        Full mesh::a_classic_proxy_ahead_of_kafka_restarts_nothing,
        Quick companions::the_admin_server_serves_and_goes_when_unwanted,
        Full companions::a_canary_that_starts_failing_holds_the_next_wave,
        Full exporter::with_a_frozen_broker_it_serves_what_it_sees_and_no_more,
        Quick overrides::one_canary_is_quietened_and_nothing_else_is_touched,
        Quick overrides::variables_reach_the_server_and_status_tells_the_rest,
        Full overrides::a_fleet_change_goes_to_one_cluster_then_a_few_and_stops_at_a_failure,
        Quick gitops::common_metadata_reaches_every_child_and_restarts_nothing,
        Quick gitops::helm_waits_and_foreground_deletion_ends,
        Quick formation::nine_nodes_form_with_safe_defaults,
        Quick formation::kafkas_own_ports_refuse_another_ca,
        Quick placement::each_node_knows_its_zone,
        Quick live_config::a_controller_takes_a_setting_live,
        Quick live_config::a_broker_key_comes_and_goes_and_pod_metadata_too,
        Quick live_config::drift_is_put_back_and_other_keys_are_left,
        Quick live_config::the_minimum_is_a_cluster_default,
        Quick live_config::log_levels_change_live,
        Quick live_config::threads_grow_in_steps_and_survive_a_container_restart,
        Quick live_config::a_dropped_dynamic_config_is_mended,
        Quick refusals::a_bad_setting_reaches_nothing,
        Quick refusals::unsafe_changes_wait_for_their_revert,
        Full rolls::a_broker_key_restarts_no_controller,
        Quick rolls::nine_nodes_take_five_waves within 600,
        Quick rolls::a_lagging_broker_blocks_only_what_is_unsafe within 600,
        Quick recovery::a_bad_image_takes_one_node_and_heals_on_revert within 420,
        Quick placement::a_known_broker_starts_while_the_operator_is_away,
        Quick drains::no_second_pod_is_evicted_until_the_first_is_seen_in_sync within 420,
        Full drains::a_tainted_zone_is_left_in_one_wave_despite_a_hold,
        Full drains::a_broken_pod_does_not_block_a_drain,
        Full drains::every_node_is_drained_with_no_pause within 1500,
        Full disks::a_volume_is_replaced_unless_it_has_a_last_copy,
        Full disks::a_disk_that_is_wiped_under_its_pvc_rejoins,
        Quick disks::a_former_candidate_starts_without_a_vote,
        Full disks::a_pvc_that_goes_during_a_roll_is_repaired_first,
        Quick release::a_new_operator_image_restarts_nothing,
        Full release::nothing_is_written_at_rest,
        Full rolls::a_slow_node_is_left_alone_and_a_killed_operator_carries_on,
        Full companions::a_canary_costs_a_roll_no_wave,
        Full companions::a_canary_follows_growth_and_a_broken_one_holds_nothing,
        Full solr::it_outlasts_changes_to_its_ensemble_and_is_not_scaled_away_from_its_data,
        Full opensearch::each_node_has_its_zone_and_a_roll_never_turns_red,
        Full opensearch::it_shrinks_to_one_node_and_an_empty_disk_founds_nothing,
        Full opensearch::replicas_wait_for_a_slow_restart_and_a_relocation_holds_nothing,
        Full elasticsearch::each_node_has_its_zone_and_a_roll_never_turns_red,
        Full recovery::lost_disks_rejoin_by_permit,
        Full release::a_frozen_leader_is_replaced_and_stops,
        Full release::a_list_of_namespaces_is_all_that_it_reaches,
        Full release::a_failed_upgrade_of_the_chart_keeps_the_clusters,
        Full release::uninstalling_keeps_the_clusters,
        Full mesh::a_native_sidecar_starts_first_and_stops_last,
        Full mesh::a_native_proxy_restarts_nothing,
        Full mesh::a_classic_proxy_after_kafka_restarts_nothing,
        Quick ways_out::a_mistyped_storage_class_is_corrected_until_a_volume_is_bound,
        Full ways_out::a_hung_broker_is_restarted_by_itself_on_request_and_by_force,
        Full ways_out::a_hung_zookeeper_member_is_restarted,
        Full scouts::a_held_revision_reaches_no_pod_when_its_statefulset_loses_its_record,
        Full scouts::a_server_that_exits_after_a_minute_reaches_one_node,
        Full scouts::a_good_revision_spreads_after_its_probation,
        Full formation::combined_nodes_roll_one_by_one_with_a_soak,
        Full formation::a_pool_of_brokers_is_added_and_grows,
        Full pull_requests::a_repository_has_two_thousand_topics within 1500,
        Full formation::a_cluster_returns_over_its_volumes,
        Full live_faults::a_removed_setting_returns_neither_with_a_broker_id_nor_with_the_resource,
        Full live_faults::a_value_that_crashes_a_broker_reaches_one_and_its_revert_brings_that_back,
        Full live_faults::a_value_that_stops_the_quorum_is_stalled_until_the_runbook_is_followed,
        Full live_faults::a_read_only_setting_that_fences_every_broker_heals_on_revert,
        Full live_faults::dedicated_controllers_of_4_0_take_settings_live,
        Full live_faults::dedicated_controllers_of_4_4_take_settings_live,
        Full live_faults::a_topic_that_the_next_release_cannot_read_refuses_the_upgrade,
        Full refused_writes::the_pdb_closes_and_a_forced_restart_works_while_config_maps_are_refused,
        Full refused_writes::a_stricter_rule_switches_nothing_off_and_a_reconcile_that_stops_closes_the_pdb,
        Full scram::a_roll_restores_the_users_that_a_broker_loses_and_stops_at_one_that_it_cannot,
        Full jbod::a_volume_is_added_filled_grown_and_removed_with_nothing_lost,
        Full jbod::a_failed_volume_is_reported_and_a_replacement_spares_the_others,
        Full disk_space::a_scale_down_that_would_fill_a_volume_waits_for_a_larger_one,
        Full formation::the_oldest_and_newest_versions_run,
        Full formation::a_new_version_is_one_restart_and_can_be_taken_back,
        Full restores::a_volume_with_strimzis_data_is_not_formatted,
        Full restores::a_backup_runs_under_its_own_name_only_and_never_at_the_originals_address within 1500,
        Full connect::debezium_delivers_every_row_whatever_happens_around_it,
        Full mirrors::a_group_that_fails_over_skips_no_record,
        Full takeover::the_fixture_serves_its_clients,
        Full takeover::there_and_back_and_there,
        Full takeover_faults::interrupted_at_every_step,
        Full takeover_oldest::kafka_4_0_stays_static_until_it_is_upgraded,
        Full operator_upgrade::from_the_last_release_nothing_restarts_and_nothing_is_lost within 1200,
        Full growth::one_that_grew_under_the_last_release_gets_its_replicas_and_asks_for_the_restart,
        Full tutorial::its_commands_work_as_they_are_written,
        Full user_install::the_packaged_chart_and_either_plugin_run_a_cluster,
    ];
    runner::run(&scenarios)
}
