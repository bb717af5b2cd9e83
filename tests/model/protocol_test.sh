#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# The model of the posting protocol holds in every state, and fails if any one step is left out.

MODEL=posts
FAULT=passed_over
. tests/model/search.sh

test_no_timer_is_passed_over_or_fires_early_or_twice() {
	holds
}

test_nor_if_posters_are_killed() {
	WITH_DEATHS=1 holds
}

test_nor_if_posters_leave_past_deadlines_to_the_next_read() {
	WITH_READS=1 holds
}

test_a_poster_must_not_trust_the_old_word() {
	without doubt_of_old_word
}

test_a_poster_must_set_each_level_of_the_bitmap() {
	without line_bit
	without group_bit
	without segment_bit
}

test_a_poster_must_not_trust_a_set_bit_on_any_level() {
	without doubt_of_line_bit
	without doubt_of_group_bit
	without doubt_of_segment_bit
}

test_a_poster_must_kick() {
	without kick
}

test_a_poster_must_kick_for_a_deadline_one_tick_before_the_next_look() {
	without kick_a_tick_ahead
}

test_a_poster_must_fence_after_the_word_and_after_the_posts() {
	without fence_after_word
	without fence_after_posts
}

test_a_look_must_first_set_the_bound_to_never_and_fence() {
	without bound_reset
}

test_a_later_next_look_must_be_followed_by_a_fence_and_a_collection() {
	without fence_after_next_look
	without collection
}

test_a_collection_that_is_cut_short_must_keep_the_wheel_awake() {
	without resumption
}

test_an_expiry_must_compare_the_word_or_it_comes_early() {
	without comparison '<=clock'
}

test_an_expiry_must_hold_the_word_or_it_comes_twice() {
	without holding may_fire
}

test_a_death_must_be_followed_by_a_sweep_of_every_line() {
	WITH_DEATHS=1 without sweep_of_first_line
	WITH_DEATHS=1 without sweep_of_last_line
}

test_a_poster_must_not_leave_a_future_deadline_to_the_next_read() {
	WITH_READS=1 without past_deadline_only
}

test_a_read_must_clear_its_flag_and_then_collect() {
	WITH_READS=1 without collection_by_read
	WITH_READS=1 without clearing_before_collection
}

run_cases "$@"
