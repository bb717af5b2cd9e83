// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* From a zone's name, or from TZ, to the zone. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../../common/sized.h"
#include "zone.h"

#define DEFAULT_TZDIR	"/usr/share/zoneinfo"
#define LOCAL_FILE	"/etc/localtime"
#define LOCAL_NAME	"Local"

static int make_from_rule(struct ktwheel_zone **zone, struct ktw_rule rule,
			  struct ktwheel_cron_error *error)
{
	*zone = ktw_zone_alloc(0);
	if (!*zone)
		return ktw_cron_explain_errno(error, -ENOMEM);
	(*zone)->rule = rule;
	return 0;
}

static int make_from_name(struct ktwheel_zone **zone, const char *name,
			  struct ktwheel_cron_error *error)
{
	const char *directory = secure_getenv("TZDIR");
	char path[PATH_MAX];
	int32_t offset = 0;
	int err;

	if (!*name)
		return refuse(error, KTWHEEL_CRON_PART_ZONE, "the name is empty");
	if (strlen(name) > KTWHEEL_CRON_MAX_ZONE_NAME)
		return refuse(error, KTWHEEL_CRON_PART_ZONE,
			      "the name is over the limit of %d bytes", KTWHEEL_CRON_MAX_ZONE_NAME);
	/* A spec may be untrusted input, so its zone must not name a file outside TZDIR. */
	if (*name == '/' || strstr(name, ".."))
		return refuse(error, KTWHEEL_CRON_PART_ZONE,
			      "%s may not contain \"..\" or start with \"/\"",
			      QUOTE(ktw_text_of(name)));
	if (ktw_name_is_utc(name) || ktw_offset_parse(&offset, ktw_text_of(name)))
		return make_from_rule(zone, fixed_rule(offset), error);

	if (!directory || !*directory)
		directory = DEFAULT_TZDIR;
	if (snprintf(path, sizeof(path), "%s/%s", directory, name) >= (int)sizeof(path))
		return refuse(error, KTWHEEL_CRON_PART_ZONE, "TZDIR is too long");
	err = ktw_zone_read_file(zone, path, name, error);
	if (err == -ENOENT)
		ktw_explain_if_offset(error, name);
	return err;
}

/* The zone keeps the file's path, so that a scheduler notices if the file is created later. */
static int make_utc_until_file_exists(struct ktwheel_zone **zone, struct ktwheel_cron_error *error)
{
	int err = make_from_rule(zone, fixed_rule(0), error);

	if (!err && ktw_zone_set_path(zone, LOCAL_FILE))
		return ktw_cron_explain_errno(error, -ENOMEM);
	return err;
}

/*
 * Makes the local zone from @tz: a name, a path or a POSIX rule. An invalid @tz is an error,
 * whereas tzset(3) would fall back to UTC.
 */
static int make_from_tz(struct ktwheel_zone **zone, const char *tz,
			struct ktwheel_cron_error *error)
{
	/* A missing file is not always an error, and @error must stay untouched on success. */
	struct ktwheel_cron_error why = { .size = sizeof(why) };
	struct ktw_rule rule = fixed_rule(0);
	int err = *tz == '/' ? ktw_zone_read_file(zone, tz, tz, &why) :
			       make_from_name(zone, tz, &why);

	if (err == -ENOENT && !strcmp(tz, LOCAL_FILE))
		return make_utc_until_file_exists(zone, error);
	if (err == -ENOENT && ktw_rule_parse(&rule, ktw_text_of(tz)))
		return make_from_rule(zone, rule, error);
	if (err && ktw_sized_check(error, KTW_CRON_ERROR_SIZE) > 0)
		ktw_sized_export(error, error->size, &why, sizeof(why));
	return err;
}

/* Copies @text to @buffer without the blanks around it, cut to fit, and returns @buffer. */
static const char *trim(char buffer[PATH_MAX], const char *text)
{
	struct ktw_text trimmed = ktw_text_trim(ktw_text_of(text));

	snprintf(buffer, PATH_MAX, "%.*s", (int)(trimmed.end - trimmed.at), trimmed.at);
	return buffer;
}

/* Stores the zone's name in @name, which may point into @buffer. */
static int make_local(struct ktwheel_zone **zone, const char **name, char buffer[PATH_MAX],
		      struct ktwheel_cron_error *error)
{
	const char *tz = secure_getenv("TZ");

	if (!tz) {
		*name = LOCAL_NAME;
		return make_from_tz(zone, LOCAL_FILE, error);
	}
	tz = trim(buffer, tz);
	if (*tz == ':')
		tz++;
	*name = *tz ? tz : "UTC";
	return make_from_tz(zone, *name, error);
}

int ktwheel_zone_open(struct ktwheel_zone **zone, const char *name,
		      struct ktwheel_cron_error *error)
{
	struct ktwheel_zone *fresh = NULL;
	char buffer[PATH_MAX];
	int err;

	if (!zone)
		return refuse(error, KTWHEEL_CRON_PART_NONE, "nowhere to store the zone");
	*zone = NULL;
	name = name ? trim(buffer, name) : LOCAL_NAME;
	if (strcmp(name, LOCAL_NAME) != 0)
		err = make_from_name(&fresh, name, error);
	else
		err = make_local(&fresh, &name, buffer, error);
	if (!fresh)
		return err;

	snprintf(fresh->name, sizeof(fresh->name), "%.*s", KTWHEEL_CRON_MAX_ZONE_NAME, name);
	*zone = ktw_zone_share(fresh);
	return 0;
}

int ktw_zone_reopen(struct ktwheel_zone **zone, const struct ktwheel_zone *old)
{
	struct ktwheel_zone *fresh = NULL;
	int err = ktw_zone_read_file(&fresh, old->path, old->name, NULL);

	if (err)
		return err;
	memcpy(fresh->name, old->name, sizeof(fresh->name));
	*zone = ktw_zone_share(fresh);
	return 0;
}
