// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The examples that put a time limit on a real engine. */
#include "examples.h"

#define LIMIT_NS	(200 * MSEC)

TEST_EXAMPLE(lua_stops_only_the_scripts_that_loop)
{
	uint64_t start = now_ns();

	child_start(&self->child, (char *[]) {
		built("examples/lua_limit"),
		"answer = 6 * 7",
		"while true do end",
		"print(answer)",
		"while true do pcall(function() while true do end end) end",
		"print(answer + 1)",
		NULL,
	});
	EXPECT_STREQ("error: out of time", child_line(&self->child));
	EXPECT_STREQ("42", child_line(&self->child));
	EXPECT_STREQ("error: out of time", child_line(&self->child));
	EXPECT_STREQ("43", child_line(&self->child));
	EXPECT_TOOK(start, 2 * LIMIT_NS);
	EXPECT_EQ(0, child_finish(&self->child, 0));
}

TEST_EXAMPLE(sqlite_stops_only_the_runaway_query)
{
	uint64_t start = now_ns();

	child_start(&self->child, (char *[]) {
		built("examples/sqlite_limit"),
		"CREATE VIEW v AS WITH t(n) AS (VALUES(1) UNION SELECT n+1 FROM t) SELECT * FROM t",
		"SELECT count(*) FROM v",
		"SELECT count(*), sum(n) FROM (SELECT n FROM v LIMIT 100)",
		NULL,
	});
	EXPECT_STREQ("error: interrupted", child_line(&self->child));
	EXPECT_STREQ("100|5050", child_line(&self->child));
	EXPECT_TOOK(start, LIMIT_NS);
	EXPECT_EQ(0, child_finish(&self->child, 0));
}

TEST_HARNESS_MAIN
