//! The list of all cases, by topic.

/// Calls the macro `$then` with `$argument`, a semicolon, and the list.
#[doc(hidden)]
#[macro_export]
macro_rules! __with_cases {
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
                a_read_sees_every_acknowledged_commit
                a_dropped_call_is_whole_or_nothing_and_leaves_the_store_usable
                a_large_change_set_and_a_large_page_are_whole
            }
        }
    };
}
