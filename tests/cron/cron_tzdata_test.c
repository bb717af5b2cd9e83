// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The zone reader against the C library, for the zones of tzdata, compiled both fat and slim. It
 * checks one zone in KTWHEEL_TEST_ZONE_STRIDE, which is 1 for them all, and the odd ones always.
 */
#include <ftw.h>
#include <limits.h>
#include <sys/wait.h>

#include "../../userlib/cron/zone/zone.h"
#include "common.h"

#define SOURCE		ZONEINFO "/tzdata.zi"
#define YEAR_2101	4133980800
/* Probes this far apart find transitions that our reader does not know of. */
#define SWEEP		(20 * SEC_PER_DAY)
#define MAX_PROBES	16384

enum { FAT, SLIM, FORMS };

static const char *const forms[FORMS] = { "fat", "slim" };

FIXTURE(tzdata) {
	char directory[32];
	int64_t probes[MAX_PROBES];
	size_t count;
	int32_t expected[FORMS][MAX_PROBES];
};

FIXTURE_SETUP(tzdata)
{
	sprintf(self->directory, "/tmp/ktwheel-tzdata-XXXXXX");
	ASSERT_NE(NULL, mkdtemp(self->directory));
	ASSERT_EQ(0, chdir(self->directory));
	setenv("TZDIR", self->directory, 1);

	FOR_EACH(form, forms) {
		pid_t child = fork();
		int status;

		if (!child) {
			execl("/usr/sbin/zic", "zic", "-b", *form, "-d", *form, SOURCE, NULL);
			_exit(127);
		}
		ASSERT_EQ(child, waitpid(child, &status, 0));
		ASSERT_EQ(0, status);
	}
}

static int remove_file(const char *path, const struct stat *status, int type, struct FTW *where)
{
	return remove(path);
}

FIXTURE_TEARDOWN(tzdata)
{
	nftw(self->directory, remove_file, 8, FTW_DEPTH | FTW_PHYS);
}

static void probe_transitions(struct _test_data_tzdata *self, const struct ktwheel_zone *zone)
{
	static const int around[] = { -3600, -1, 0, 1, 3600 };

	for (int64_t at = ktw_zone_span(zone, 0).end; at < YEAR_2101;
	     at = ktw_zone_span(zone, at).end) {
		FOR_EACH(distance, around) {
			if (self->count < MAX_PROBES)
				self->probes[self->count++] = at + *distance;
		}
	}
}

/* Returns whether the C library's own answers for the two forms differ. */
static bool check_zone(struct __test_metadata *_metadata, struct _test_data_tzdata *self,
		       const char *name)
{
	struct ktwheel_zone *zones[FORMS];
	char paths[FORMS][NAME_MAX];

	self->count = 0;
	for (int64_t sec = 0; sec < YEAR_2101; sec += SWEEP)
		self->probes[self->count++] = sec;
	for (int form = FAT; form < FORMS; form++) {
		sprintf(paths[form], "%s/%s", forms[form], name);
		ASSERT_EQ(0, ktwheel_zone_open(&zones[form], paths[form], NULL));
		probe_transitions(self, zones[form]);
	}
	ASSERT_GT(MAX_PROBES, self->count);

	for (int form = FAT; form < FORMS; form++) {
		char path[PATH_MAX];

		/* By its whole path, since musl ignores TZDIR. */
		sprintf(path, "%s/%s", self->directory, paths[form]);
		libc_use_zone(path);
		for (size_t i = 0; i < self->count; i++)
			self->expected[form][i] = libc_offset(self->probes[i]);
	}
	for (int form = FAT; form < FORMS; form++) {
		for (size_t i = 0; i < self->count; i++) {
			int32_t offset = INT32_MAX;

			ktwheel_zone_offset(zones[form], self->probes[i], &offset);
			if (offset != self->expected[!form][i]) {
				ASSERT_EQ(self->expected[form][i], offset)
					TH_LOG("%s at %" PRId64, paths[form], self->probes[i]);
			}
		}
		ktwheel_zone_close(zones[form]);
	}
	return memcmp(self->expected[FAT], self->expected[SLIM], self->count * sizeof(int32_t));
}

/* Negative or half-hour summer time, a skipped day, changes for Ramadan, and at odd hours. */
static bool is_odd(const char *name)
{
	static const char *const names[] = {
		"Europe/Dublin", "Australia/Lord_Howe", "Pacific/Apia", "Africa/Casablanca",
		"Asia/Gaza", "America/Nuuk", "America/Santiago", "Antarctica/Troll",
	};

	FOR_EACH(odd, names) {
		if (!strcmp(name, *odd))
			return true;
	}
	return false;
}

TEST_F_TIMEOUT(tzdata, zones_agree_with_libc_from_1970_to_2100, 300)
{
	uint64_t stride = env_number("KTWHEEL_TEST_ZONE_STRIDE", 10);
	FILE *source = fopen(SOURCE, "re");
	char line[256], name[128];
	int zones = 0;

	ASSERT_NE(NULL, source);
	while (fgets(line, sizeof(line), source)) {
		if (sscanf(line, "Z %127s", name) != 1 && sscanf(line, "L %*s %127s", name) != 1)
			continue;
		if (zones++ % stride && !is_odd(name))
			continue;
		if (check_zone(_metadata, self, name))
			TH_LOG("%s: the C library reads the two forms differently", name);
	}
	fclose(source);
	EXPECT_GT(zones, 400);
}

TEST_HARNESS_MAIN
