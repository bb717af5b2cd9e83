// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Runs each argument as SQL on a database in memory, and stops a query that takes too long:
 * sqlite_limit SQL...
 *
 * SQLite's progress handler tests the limit's flag, so this needs no signal and reads no clock.
 */
#include <err.h>
#include <stdio.h>

#include <sqlite3.h>

#include <ktwheel.h>

#define QUERY_NS	(200 * KTWHEEL_MSEC)
/* Instructions of SQLite's virtual machine: a few microseconds. */
#define STEPS_PER_TEST	100

static void check(int result)
{
	if (result < 0)
		errx(1, "%s", ktwheel_strerror(result));
}

static int should_stop(void *limit)
{
	return ktwheel_limit_reached(limit);
}

static int print_row(void *arg, int columns, char **values, char **names)
{
	for (int i = 0; i < columns; i++)
		printf("%s%c", values[i] ?: "NULL", i + 1 < columns ? '|' : '\n');
	return 0;
}

int main(int argc, char **argv)
{
	struct ktwheel_limit *limit;
	sqlite3 *db;

	if (sqlite3_open(":memory:", &db))
		errx(1, "%s", sqlite3_errmsg(db));
	check(ktwheel_limit_open(&limit, NULL));
	sqlite3_progress_handler(db, STEPS_PER_TEST, should_stop, limit);

	for (int i = 1; i < argc; i++) {
		check(ktwheel_limit_set(limit, ktwheel_limit_now(limit) + QUERY_NS));
		if (sqlite3_exec(db, argv[i], print_row, NULL, NULL))
			printf("error: %s\n", sqlite3_errmsg(db));
		ktwheel_limit_clear(limit);
	}
	sqlite3_close(db);
	ktwheel_limit_close(limit);
	return 0;
}
