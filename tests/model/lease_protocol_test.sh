#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# The model of a lease holds in every state, and fails if any one step is left out.

MODEL=leases
FAULT=ticket_reused
. tests/model/search.sh

test_a_lease_has_one_owner_and_is_never_lost() {
	holds
}

test_a_past_deadline_must_be_raised() {
	without raising_in_start
	without raising_in_renew
}

test_a_start_must_load_the_word_before_it_reads_the_clock() {
	without word_before_clock
}

test_an_end_must_leave_the_time_in_the_word_rounded_down() {
	without any_time_in_end
	without clock_in_end
	without rounding_down_in_end
}

test_a_claim_must_arm_for_later_than_a_reading_of_the_clock_under_the_lock() {
	without hold_time
	without clock_under_lock
}

test_a_start_must_leave_a_pending_index_alone() {
	without test_for_pending live
	without comparison_in_start live
}

test_a_renewal_and_an_end_must_compare_the_ticket() {
	without comparison_in_renew owner
	without comparison_in_end owner
}

test_a_start_and_a_renewal_must_post() {
	without post_in_start lost
	without post_in_renew lost
}

test_a_death_must_be_followed_by_a_sweep() {
	without sweep lost
}

test_a_claim_must_arm_the_word_and_file_its_line() {
	without arming_in_claim lost
	without filing_in_claim lost
}

run_cases "$@"
