// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reading a zone's file, and explaining why it cannot be read. */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "zone.h"

#define explain(error, ...)	ktw_cron_explain(error, KTWHEEL_CRON_PART_ZONE, __VA_ARGS__)
#define QUOTE_PATH(path)	QUOTE_UP_TO(144, ktw_text_of(path))

/* If the file itself is at fault, stores in @cause what is wrong with it. */
static int read_zone(struct ktwheel_zone **zone, int fd, const char **cause)
{
	struct stat status;
	ssize_t size;
	char *data;
	int err;

	if (fstat(fd, &status))
		return -errno;
	if (!S_ISREG(status.st_mode)) {
		*cause = "is not a regular file";
		return -EINVAL;
	}
	if (status.st_size > KTWHEEL_CRON_MAX_ZONE_FILE) {
		_Static_assert(KTWHEEL_CRON_MAX_ZONE_FILE == 65536, "the message names the limit");
		*cause = "is over the limit of 65536 bytes";
		return -EFBIG;
	}

	data = malloc(status.st_size + 1);
	if (!data)
		return -ENOMEM;
	do {
		size = read(fd, data, status.st_size);
	} while (size < 0 && errno == EINTR);
	err = size < 0 ? -errno : ktw_tzif_parse(zone, data, size, cause);
	free(data);
	return err;
}

int ktw_zone_set_path(struct ktwheel_zone **zone, const char *path)
{
	size_t size = strlen(path) + 1;

	(*zone)->path = malloc(size);
	if (!(*zone)->path) {
		ktw_zone_free(*zone);
		*zone = NULL;
		return -ENOMEM;
	}
	memcpy((*zone)->path, path, size);
	return 0;
}

int ktw_zone_read_file(struct ktwheel_zone **zone, const char *path, const char *name,
		       struct ktwheel_cron_error *error)
{
	const char *cause = NULL;
	int cancel_state, fd, err;

	/* A cancellation in read() or close() would leak the descriptor. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	/* Without O_NONBLOCK, opening a FIFO would wait for a writer. */
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	err = fd < 0 ? -errno : read_zone(zone, fd, &cause);
	if (fd >= 0)
		close(fd);
	pthread_setcancelstate(cancel_state, NULL);

	if (!err)
		err = ktw_zone_set_path(zone, path);
	if (cause)
		explain(error, "%s %s", QUOTE(ktw_text_of(name)), cause);
	else if (err == -ENOENT)
		explain(error, "%s is unknown: there is no %s", QUOTE(ktw_text_of(name)),
			QUOTE_PATH(path));
	else if (err == -ENOMEM)
		ktw_cron_explain_errno(error, err);
	else if (err)
		explain(error, "cannot read %s: %s", QUOTE_PATH(path), strerror(-err));
	return err;
}
