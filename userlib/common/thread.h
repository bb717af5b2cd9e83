/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Starting a thread of the libraries' own. */
#ifndef KTW_THREAD_H
#define KTW_THREAD_H

#include <pthread.h>

int ktw_thread_create(pthread_t *thread, void *(*fn)(void *), void *arg);

#endif
