// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Killing the owners of leases on two CPUs, where they also race each other and the module. */
#include "killed_owners.h"

TEST_HARNESS_MAIN
