//! The lists of all cases, by topic. Each macro calls the macro `$then` with `$argument`, a semicolon, and its list.

/// What a store alone can get wrong.
#[doc(hidden)]
#[macro_export]
macro_rules! __with_quick_cases {
    ($then:path, $($argument:tt)*) => {
        $then! {
            $($argument)*;
            duties {
                an_empty_store_answers_every_call
                every_kind_of_record_reads_back_whole_and_in_the_order_asked
                every_index_is_scanned_by_prefix_position_and_direction
                values_sort_as_their_rust_types_do
                a_write_moves_a_record_within_into_and_out_of_an_index
                a_version_never_comes_back_and_a_sequence_stays
                a_restored_record_keeps_its_sequence_and_later_ones_are_higher
                one_failed_guard_stops_every_write
                racing_writers_lose_no_update
                a_guard_on_a_record_that_is_only_read_holds_in_a_race
                a_scan_never_sees_half_of_a_commit
                several_scans_answer_as_each_alone_and_in_their_order
                a_read_sees_every_acknowledged_commit
                a_dropped_call_is_whole_or_nothing_and_leaves_the_store_usable
                a_large_change_set_and_a_large_page_are_whole
                a_snapshot_sees_no_later_commit_and_holds_none_up
            }
            races {
                two_first_reports_make_one_run
                a_crowd_of_equal_reports_gets_one_201_for_each_state
                two_first_pins_get_the_same_variant
                a_heartbeat_that_overtakes_the_time_out_saves_the_run
                a_closing_report_that_overtakes_a_time_out_stands
                an_inventory_loses_no_run_that_closes_or_arrives_while_it_is_taken
                a_closing_report_and_a_late_sample_never_miss_each_other
                a_write_that_a_deletion_overtakes_leaves_nothing
                a_deletion_amid_a_stream_of_reports_leaves_nothing
                of_two_controls_or_two_settlements_only_one_counts
                a_hold_that_overtakes_a_resume_stops_it
                a_pause_outlives_the_heartbeat_that_it_overtakes
                overlapping_batches_count_each_call_once
                an_estimate_never_replaces_the_reported_usage_that_overtook_it
                what_overtakes_the_sweep_is_neither_lost_nor_left_behind
                a_pin_that_is_refreshed_during_the_sweep_stays
                replicas_that_run_the_same_pass_do_nothing_twice
                an_event_that_is_committed_late_is_still_delivered
                a_retry_heals_a_commit_that_failed_or_lost_its_answer
            }
        }
    };
}

/// What a store whose data outlives it can get wrong.
#[doc(hidden)]
#[macro_export]
macro_rules! __with_durability_cases {
    ($then:path, $($argument:tt)*) => {
        $then! {
            $($argument)*;
            durability {
                an_acknowledged_commit_outlives_a_kill
                every_record_and_its_numbers_outlive_the_store
                data_of_a_newer_format_is_refused_and_left_as_it_is
                the_target_of_an_unfinished_copy_never_answers
                a_damaged_record_is_named_in_every_index_and_can_be_deleted
                what_was_deleted_or_replaced_is_erased_from_the_files
            }
        }
    };
}

/// The rules of the service.
#[doc(hidden)]
#[macro_export]
macro_rules! __with_service_cases {
    ($then:path, $($argument:tt)*) => {
        $then! {
            $($argument)*;
            reports {
                a_run_keeps_all_that_its_reports_say
                a_retried_report_costs_one_read_and_changes_nothing
                late_reports_fill_gaps_and_never_move_a_run_back
                each_state_and_kind_keeps_only_its_own_fields
                a_run_is_known_by_its_project_its_bridge_and_its_key
                resumes_form_a_series_within_one_bridge
                an_old_bridge_reports_a_whole_run_once
                a_reason_is_the_last_line_of_output_as_a_terminal_shows_it
            }
            metadata {
                the_last_title_holds_and_labels_are_merged
                long_text_is_cut_and_a_malformed_label_is_left_out
                a_malformed_title_or_cause_is_left_out_and_the_report_is_taken
                the_cause_is_that_of_the_report_that_closes_the_run
                runs_are_found_by_title_label_and_cause
                a_cause_that_is_sent_as_an_outcome_keeps_its_cost
            }
            progress {
                progress_keeps_its_own_run_from_timing_out
                progress_that_overtakes_the_time_out_saves_the_run
                the_answer_brings_the_stop_of_that_run_until_it_is_settled
                the_progress_with_the_highest_seq_holds_and_its_usage_reads_as_estimated
                the_usage_of_progress_stays_unless_the_closing_report_has_one
                a_run_that_is_timed_out_or_lost_keeps_its_cost
                progress_that_a_closing_report_overtakes_leaves_nothing
            }
            output {
                output_is_added_only_at_its_stored_length
                of_two_texts_at_one_offset_one_is_taken
                output_ends_at_its_cap_with_a_whole_character
                output_is_exported_and_swept_with_its_run
            }
            budgets {
                a_budget_counts_what_spend_does_in_its_period_and_labels
                a_blocking_budget_stops_the_runs_that_it_covers_and_refuses_no_report
                a_model_with_no_price_keeps_counting_with_its_last_estimate
                two_replicas_raise_each_event_once_in_each_day_of_any_length
                a_changed_budget_repeats_an_event_only_after_spend_was_below_its_threshold
                the_message_of_a_stop_has_as_many_decimals_as_the_limit_needs
                a_budget_per_user_stops_runs_and_raises_events_for_each_user_alone
            }
            attention {
                a_run_needs_attention_until_a_later_one_takes_its_subject_over
                a_dismissal_holds_until_the_state_changes
                each_receiver_hears_once_of_a_run_that_comes_to_need_attention
                a_stop_by_a_limit_needs_attention_and_takes_over_from_no_run
            }
            members {
                nobody_reports_on_the_run_of_another_person
                a_bridge_is_known_by_its_person_and_its_id
                a_member_reads_their_own_runs_and_the_whole_spend
                a_member_controls_their_own_runs_and_nothing_else
                a_deleted_run_counts_for_each_budget_that_counted_it
                the_audit_list_has_what_was_carried_out
                the_runs_and_bridges_of_an_earlier_format_go_to_those_who_report_them
            }
            liveness {
                a_heartbeat_replaces_what_it_says_and_keeps_the_rest
                a_run_times_out_once_its_bridge_is_quiet
                the_interval_flag_lengthens_the_wait_and_never_shortens_it
                an_update_of_one_flag_keeps_the_others
                a_nul_in_a_flag_is_replaced
                a_pass_takes_the_500_quiet_runs_that_arrived_first
                a_report_corrects_a_time_out_unless_the_run_had_got_further
                an_inventory_loses_the_runs_that_it_does_not_name
                an_inventory_revives_a_timed_out_run_that_it_names_and_loses_the_others
                a_run_follows_its_project_to_a_new_owner
                a_sign_of_life_from_the_future_keeps_no_run_alive
                a_long_run_of_a_living_bridge_makes_no_pass_overdue
            }
            usage {
                session_usage_fills_and_upgrades_in_order_of_start
                session_usage_that_cannot_be_matched_writes_nothing
                an_outcome_upgrades_usage_and_unknown_is_never_free
                host_values_come_from_the_samples_within_a_run_late_ones_too
                of_two_samples_in_one_second_the_first_counts
                samples_from_too_long_ago_or_too_far_ahead_are_dropped
                concurrent_runs_are_counted_once_and_again_by_a_rebuild
                each_of_a_crowd_of_runs_that_close_at_once_counts_all_the_others
            }
            tool_calls {
                each_seq_is_stored_once_and_read_back_in_order
                calls_need_exactly_one_run_of_their_key
                full_text_is_stored_only_where_the_project_collects_it
                a_large_batch_that_breaks_off_is_made_whole_by_its_repeat
                the_metrics_of_calls_add_up_across_batches
                an_import_corrects_a_call_even_where_no_tally_changes
                bucket_times_follow_new_calls_and_new_rules
                earlier_calls_are_reread_only_for_bucket_times
            }
            pins {
                a_card_keeps_its_variant_while_the_rule_offers_it
                the_latest_valid_weights_are_kept_with_their_metrics
            }
            listing {
                every_filter_narrows_the_list_and_all_combine
                a_search_finds_ids_numbers_and_text_in_any_letter_case
                a_walk_meets_each_run_once_whatever_is_written_meanwhile
            }
            spend {
                spend_names_a_job_by_its_label_and_a_card_by_its_number_alone
                an_outcome_without_usage_is_unknown_though_it_has_no_start
                spend_by_day_has_all_of_101_days_on_its_first_page
            }
            view {
                a_record_of_256_kib_with_every_byte_reads_back
                a_failure_and_an_id_are_found_behind_any_number_of_runs
                a_run_that_changes_while_it_is_folded_is_folded_again
                a_later_page_of_spend_reads_no_segment_again_and_misses_no_write
                a_later_page_of_spend_is_of_its_own_question_and_caller
                a_sum_is_the_same_whatever_was_asked_before
                a_sum_counts_each_run_once_though_reports_and_a_fold_overtake_it
                a_run_that_closes_during_a_sum_never_seems_free
                a_run_that_is_swept_during_a_sum_never_seems_free
                a_view_of_another_layout_is_passed_over_and_filled_again
                swept_text_leaves_the_view_and_tool_statistics_stay
                a_fold_that_a_deletion_overtakes_leaves_nothing
                a_fold_of_all_pending_runs_goes_on_after_a_lost_race
                a_rebuild_that_is_cut_short_changes_no_answer
                a_damaged_view_fails_its_answers_until_a_rebuild
                a_damaged_view_keeps_no_other_project_from_its_fold
                a_damaged_run_from_before_the_view_is_never_left_out_in_silence
                a_damaged_swept_run_is_not_left_out_of_a_rebuilt_view_in_silence
            }
            controls {
                a_command_comes_with_each_heartbeat_until_it_is_answered
                a_command_is_cancelled_or_expires_and_so_frees_its_run
                a_control_that_does_not_apply_names_the_first_reason
                a_pause_reaches_the_bridge_and_never_expires
                a_card_has_one_hold_and_holds_are_listed_oldest_first
                a_run_can_be_resumed_again_only_if_no_resume_of_it_has_started
                a_command_names_the_harness_the_account_and_the_model_of_its_run
                the_bridge_of_a_former_owner_gets_no_commands
            }
            interactive {
                an_interactive_run_opens_once_and_never_reopens
                closing_a_card_closes_its_interactive_runs_and_no_other
                closing_asks_the_bridges_that_can_hold_the_transcript_for_usage
                an_interactive_run_can_be_on_any_subject
            }
            events {
                a_retry_does_not_wait_for_a_clock_that_was_set_back
                each_cause_raises_its_event_once_and_in_order
                only_the_wanted_types_are_written
                a_failing_event_is_kept_and_holds_up_only_its_own_card
                the_event_of_a_replica_that_died_is_offered_again_after_its_lease
            }
            sweep {
                the_sweep_takes_old_runs_and_leaves_their_facts_and_usage
                the_sweep_takes_idle_pins_and_old_samples
                a_swept_run_is_remembered_and_counts_once
                a_run_that_was_swept_open_still_gets_its_end_and_its_cost
                spend_during_the_sweep_counts_each_run_once
                calls_that_are_sent_again_during_the_sweep_count_once
                the_sweep_forgets_a_bridge_after_a_year_unless_it_is_paused
            }
            deletion {
                a_deleted_run_leaves_its_cost_and_none_of_its_words
                deleting_a_swept_run_drops_its_labels
                a_deletion_by_the_key_that_was_cut_short_is_finished_by_its_retry
                a_deleted_project_leaves_nothing_and_stays_deleted
                a_deleted_account_loses_its_bridges_and_is_named_on_no_hold
                a_deletion_that_a_crash_cuts_short_is_finished_by_the_sweep
                the_store_knows_whose_projects_it_holds_also_after_the_sweep
            }
            copies {
                the_export_has_eleven_files_of_one_account
                the_files_of_an_export_are_of_one_moment
                a_copy_in_and_out_again_changes_nothing
                a_copy_of_a_store_has_another_id
                an_unfinished_copy_is_marked_and_can_be_neither_checked_nor_copied
            }
            requests {
                a_request_comes_back_as_it_was_sent_and_a_later_one_replaces_it
                requests_are_the_usage_until_a_newer_estimate_or_a_report_knows_more
                a_reported_model_with_no_cost_takes_the_price_of_its_requests_in_any_order
                each_day_has_its_requests_and_the_last_has_the_run_and_its_rest
                requests_that_cost_more_than_the_usage_are_scaled_down
                requests_with_no_price_or_another_name_still_date_a_reported_cost
                progress_dates_what_a_run_with_no_requests_has_spent
                a_cost_that_is_dated_over_an_hour_ahead_counts_at_its_arrival
                a_newer_table_reprices_what_was_estimated_or_unpriced_and_nothing_else
                two_batches_at_once_both_count
                an_import_that_knows_more_replaces_the_requests_and_the_calls
                a_followed_prompt_spends_while_it_is_open_and_its_import_closes_it
                a_followed_prompt_that_a_wrapper_records_counts_once_in_either_order
                an_import_supersedes_only_a_closed_run_that_has_spent_nothing
            }
            sessions {
                a_session_is_its_runs_under_either_id_and_has_a_title_also_after_the_sweep
                a_pause_a_switch_and_a_compaction_are_the_three_marks_of_a_session
                a_long_session_has_few_points_that_add_up
                findings_count_unpriced_requests_apart_and_scale_requests_down_to_the_usage
                a_member_sees_only_their_own_sessions_and_findings
                a_stated_cost_is_split_into_parts_once_the_price_table_has_rates
                savings_count_the_runs_that_failed_and_those_of_unknown_usage
                a_request_can_rebuild_the_cache_of_another_runs_in_the_same_millisecond
            }
            telemetry {
                requests_find_their_prompts_by_time_in_any_order
                requests_find_their_prompts_by_id_in_any_order
                each_prompt_gives_way_to_its_own_import_in_any_order
                a_prompt_in_the_last_second_of_an_import_stays
                a_request_counts_once_where_the_event_of_its_prompt_is_lost
                one_import_takes_two_lost_prompts_from_the_same_run
                late_telemetry_gives_way_to_a_bridges_run
                an_import_takes_its_prompt_by_key_its_subagents_by_thread_and_what_is_swept
                a_compaction_after_the_last_import_counts_until_an_import_has_it
                a_compaction_gives_way_to_an_import_that_may_have_it
                a_long_session_keeps_all_of_its_imports_in_few_claims
                a_bridges_run_takes_over_once_it_knows_a_cost
                a_wrapped_run_holds_its_sessions_only_while_it_lives
                telemetry_and_an_import_that_race_count_once
                silence_closes_a_prompt_and_a_later_request_opens_it_again
                a_shared_tokens_telemetry_gives_way_to_anyone_and_a_persons_to_no_other
                a_shared_token_and_a_person_cannot_post_to_each_others_sessions
                a_session_that_is_its_own_subagent_is_refused
            }
            jobs {
                a_miss_speaks_once_and_the_next_run_ends_it
                a_run_just_before_its_declaration_meets_the_first_due_time
                two_passes_or_a_pass_and_a_run_that_race_tell_no_wrong_miss
                the_due_times_of_an_outage_go_by_unless_another_replica_was_up
                a_pass_reads_a_few_jobs_however_many_are_not_due
                a_job_shows_its_latest_runs_by_their_starts_also_when_they_are_swept
                a_prompt_that_is_still_open_makes_its_command_dear
                a_prompt_of_a_job_is_no_start_of_it_and_never_dear
                a_member_sees_each_status_and_changes_only_their_own_jobs
                a_project_expects_only_so_many_jobs_also_in_a_race
                a_run_that_is_dear_against_its_jobs_last_ten_alerts_once
                a_command_whose_prompts_are_dear_together_alerts_once
            }
            people {
                a_person_is_silent_after_a_week_with_no_run_and_no_heartbeat
                a_member_sees_only_themselves_among_the_people
            }
            trends {
                a_forecast_is_raised_once_a_period_before_the_warning
                a_digest_is_queued_once_a_week_and_compares_two_weeks
                a_costly_day_names_who_and_what_was_above_the_usual
            }
            import {
                each_run_of_a_batch_has_its_own_answer
                the_most_complete_import_holds_in_any_order_and_after_the_sweep
                runs_that_ended_over_an_hour_ago_raise_no_event_and_need_no_attention
                a_run_that_a_bridge_has_recorded_counts_once_whichever_comes_first
                two_imports_at_once_make_one_run
                nobody_changes_the_import_of_another_stamp
                a_newer_reader_corrects_an_import_unless_it_has_read_less
                a_withdrawn_run_is_in_no_answer_and_does_not_come_back
            }
            upkeep {
                no_retry_and_no_health_check_succeeds_while_commits_fail
                no_read_commits
                a_handler_that_hangs_holds_up_no_later_event
                a_check_of_a_sound_store_counts_every_record_and_finds_no_fault
                erasing_what_was_deleted_keeps_all_else_and_every_snapshot
                a_damaged_record_stops_no_pass_and_no_deletion
                the_passes_look_after_a_project_whose_former_owner_is_deleted
            }
        }
    };
}
