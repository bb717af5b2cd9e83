// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* No event loop: callbacks run on the library's thread, while this one blocks in read(). */
#include "idle_watch.h"

int main(void)
{
	struct idle_watch watch;

	idle_watch_start(&watch);
	check(ktwheel_thread_start(watch.wheel));

	while (idle_watch_copy(&watch))
		;

	check(ktwheel_thread_stop(watch.wheel));
	ktwheel_close(watch.wheel);
	return 0;
}
