// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reading the small files of /proc and /sys. */

#include <fcntl.h>
#include <unistd.h>

#include "tool.h"

bool ktw_read_text(const char *path, char *text, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length;

	if (fd < 0)
		return false;
	length = read(fd, text, size - 1);
	close(fd);
	if (length < 0)
		return false;

	if (length && text[length - 1] == '\n')
		length--;
	text[length] = '\0';
	return true;
}

bool ktw_module_is_absent(void)
{
	return !access("/sys/module", F_OK) && access(MODULE_SYSFS, F_OK);
}
