// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reading $KTWHEEL_ENGINE. */
#include <errno.h>
#include <ktwheel.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "environment.h"

#define BLANKS " \t\r\n"

int ktw_engine_from_environment(void)
{
	static const char *const names[] = {
		[KTWHEEL_ENGINE_DEFAULT] = "",
		[KTWHEEL_ENGINE_KERNEL] = "kernel",
		[KTWHEEL_ENGINE_USER] = "user",
		[KTWHEEL_ENGINE_AUTO] = "auto",
	};
	const char *text = secure_getenv("KTWHEEL_ENGINE");
	int engine;

	if (!text)
		return KTWHEEL_ENGINE_DEFAULT;
	text += strspn(text, BLANKS);
	for (engine = 0; engine <= KTWHEEL_ENGINE_AUTO; engine++) {
		size_t length = strlen(names[engine]);

		if (!strncasecmp(text, names[engine], length) &&
		    !text[length + strspn(text + length, BLANKS)])
			return engine;
	}
	return -EINVAL;
}
