// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The calls for leases: which outcomes are results, and which are errors. */
#include "harness.hpp"

TEST(a_busy_index_and_a_stale_ticket_are_results)
{
	ktw::array array(8, manual_clock());
	auto first = array.start_lease(3, array.now() + 1s);
	ktw::lease claimed[2];

	EXPECT(first && first->index == 3);
	EXPECT(!array.start_lease(3, array.now() + 1s));
	EXPECT(array.renew_lease(*first, array.now() + 2s));
	array.advance(1s);
	EXPECT(array.claim_leases(claimed, 2, 1min, 0s) == 0);
	array.advance(1s);
	EXPECT(array.claim_leases(claimed, 2, 1min, 0s) == 1);
	EXPECT(array.deadline(3) == array.now() + 1min);

	EXPECT(!array.renew_lease(*first, array.now() + 1s));
	EXPECT(!array.end_lease(*first));
	EXPECT(array.end_lease(claimed[0]));
	EXPECT(!array.deadline(3));
}

TEST(a_claim_waits_for_an_expiry)
{
	ktw::array array(8);
	ktw::lease claimed;

	EXPECT(array.start_lease(5, array.now() + 2ms));
	EXPECT(array.claim_leases(&claimed, 1, ktw::never, ktw::never) == 1);
	EXPECT(claimed.index == 5 && array.end_lease(claimed));
}

TEST(other_failures_are_thrown)
{
	ktw::array array(8, manual_clock());
	ktw::lease claimed;

	EXPECT(error_of([&] { array.start_lease(8, array.now()); }) == ERANGE);
	EXPECT(error_of([&] { array.end_lease({ 8, 0, 1 }); }) == ERANGE);
	EXPECT(error_of([&] { array.claim_leases(&claimed, 1, 0s, 0s); }) == EINVAL);
}
