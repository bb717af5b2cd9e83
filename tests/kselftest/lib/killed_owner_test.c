// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Killing the owners of leases in counted time, where each kill falls on an exact instruction. */
#include "killed_owners.h"

TEST_HARNESS_MAIN
