/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The parts of `ktwheel doctor`. Each reports what it finds through say(). */
#ifndef KTW_DOCTOR_H
#define KTW_DOCTOR_H

#include "tool.h"

/* A PROBLEM makes the device unusable, a WARNING is about one wheel, and a NOTE about versions. */
enum finding { OK, PROBLEM, WARNING, NOTE, FIX };

/* A version is an empty string if no module is loaded, or none is installed. */
struct module_versions {
	char loaded[64];
	char installed[64];
};

/* doctor_report.c */
void begin_report(bool json);
__attribute__((format(printf, 2, 3)))
void say(enum finding kind, const char *format, ...);
void end_report(bool usable);

/* doctor_module.c */
void suggest_user_engine(void);
void find_module_versions(struct module_versions *versions);
void explain_not_loaded(const struct module_versions *versions);
bool library_is_newer(const struct module_versions *versions);
void explain_library_too_new(const struct module_versions *versions, int error);
void note_old_module(const struct module_versions *versions);

/* doctor_access.c: @error is the errno of opening the device. */
void explain_refusal(int error);

/* doctor_ioctl.c: @fd is the open device. Returns whether a sandbox denies its ioctls. */
bool explain_if_ioctl_denied(int fd);

/* doctor_wheels.c */
void examine_wheels(void);

#endif /* KTW_DOCTOR_H */
