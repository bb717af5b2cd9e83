// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* `ktwheel ls`: its table and its JSON. */

#include <inttypes.h>
#include <ktwheel.h>
#include <stdio.h>

#include "ls.h"

#define TIME_WIDTH	8
#define QUOTA_WIDTH	22

static void print_time(uint64_t ns)
{
	if (ns < KTWHEEL_SEC)
		printf(" %*.1fms", TIME_WIDTH - 2, (double)ns / KTWHEEL_MSEC);
	else
		printf(" %*.1fs", TIME_WIDTH - 1, (double)ns / KTWHEEL_SEC);
}

static void print_table_row(const struct wheel_use *use, const struct user_total *user)
{
	const uint64_t *field = use->field;
	char escaped[ESCAPED_NAME_SIZE];

	printf("%7d %4d %5" PRIu64 " %-9s %5gms", use->pid, use->fd, field[FIELD_ID], use->clock,
	       (double)field[FIELD_TICK] / KTWHEEL_MSEC);
	printf(" %8" PRIu64 " %8" PRIu64 " %6" PRIu64 " %9" PRIu64, field[FIELD_PENDING],
	       field[FIELD_ARMED], field[FIELD_UNREAD], field[FIELD_FIRED]);
	print_time(field[FIELD_WORST_LATE]);
	print_time(field[FIELD_WORST_READ]);
	print_time(field[FIELD_OLDEST_UNREAD]);
	print_time(field[FIELD_HELD_BACK]);
	printf(" %7" PRIu64 "K", (field[FIELD_MEMORY] + 1023) / 1024);
	printf(" %-8s", ktw_escape_name(escaped, user->name));
	printf(" %s\n", ktw_escape_name(escaped, use->command));
}

static void print_total_row(const struct user_total *user, const int64_t cap[QUOTA_COUNT])
{
	char escaped[ESCAPED_NAME_SIZE];

	printf("%-8s", ktw_escape_name(escaped, user->name));
	for (int quota = 0; quota < QUOTA_COUNT; quota++) {
		char text[48];
		int length = snprintf(text, sizeof(text), "%" PRIu64, user->used[quota]);

		if (cap[quota] >= 0)
			snprintf(text + length, sizeof(text) - length, " of %" PRId64, cap[quota]);
		printf(" %*s", QUOTA_WIDTH, text);
	}
	putchar('\n');
}

void print_wheel_table(const struct wheel_list *list, const struct user_totals *totals)
{
	puts("    PID   FD WHEEL CLOCK        TICK  PENDING    ARMED UNREAD     FIRED     LATE     READ   OLDEST     HELD   MEMORY USER     COMMAND");
	for (size_t i = 0; i < list->count; i++)
		print_table_row(&list->uses[i], user_of(totals, &list->uses[i]));
	if (!list->count)
		return;

	printf("\n%-8s %*s %*s %*s\n", "USER", QUOTA_WIDTH, "WHEELS", QUOTA_WIDTH, "TIMERS",
	       QUOTA_WIDTH, "TARGETS");
	for (size_t i = 0; i < totals->count; i++) {
		if (totals->users[i].listed)
			print_total_row(&totals->users[i], totals->cap);
	}
}

static void print_json_row(const struct wheel_use *use, const struct user_totals *totals)
{
	const struct user_total *user = user_of(totals, use);

	printf("{\"pid\": %d, \"fd\": %d, \"command\": ", use->pid, use->fd);
	ktw_print_json_string(use->command);
	printf(", \"clock\": \"%s\"", use->clock);
	for (int i = 0; i < FIELD_COUNT; i++)
		printf(", \"%s\": %" PRIu64, field_names[i].json, use->field[i]);
	fputs(", \"user\": ", stdout);
	ktw_print_json_string(user->name);
	for (int quota = 0; quota < QUOTA_COUNT; quota++) {
		printf(", \"user_%s\": %" PRIu64 ", \"max_user_%s\": ", quota_names[quota],
		       user->used[quota], quota_names[quota]);
		if (totals->cap[quota] >= 0)
			printf("%" PRId64, totals->cap[quota]);
		else
			fputs("null", stdout);
	}
	putchar('}');
}

void print_wheel_json(const struct wheel_list *list, const struct user_totals *totals)
{
	int rows = 0;

	for (size_t i = 0; i < list->count; i++) {
		ktw_json_next_row(&rows);
		print_json_row(&list->uses[i], totals);
	}
	ktw_json_end_rows(rows);
	putchar('\n');
}
