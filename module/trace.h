/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Tracepoints. A change made through the shared word shows only as a ktwheel_refile,
 * which gives the line's first index and earliest deadline.
 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM ktwheel

#if !defined(KTW_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define KTW_TRACE_H

#include <linux/tracepoint.h>

DECLARE_EVENT_CLASS(ktwheel_timer,
	TP_PROTO(u64 wheel, u32 index, u64 deadline),
	TP_ARGS(wheel, index, deadline),
	TP_STRUCT__entry(__field(u64, wheel)
			 __field(u64, deadline)
			 __field(u32, index)),
	TP_fast_assign(__entry->wheel = wheel;
		       __entry->deadline = deadline;
		       __entry->index = index;),
	TP_printk("wheel=%llu index=%u deadline=%llu",
		  __entry->wheel, __entry->index, __entry->deadline)
);

#define KTW_TIMER_EVENT(name)						\
	DEFINE_EVENT(ktwheel_timer, name,				\
		     TP_PROTO(u64 wheel, u32 index, u64 deadline),	\
		     TP_ARGS(wheel, index, deadline))

KTW_TIMER_EVENT(ktwheel_add);
KTW_TIMER_EVENT(ktwheel_refresh);
KTW_TIMER_EVENT(ktwheel_cancel);
KTW_TIMER_EVENT(ktwheel_refile);
KTW_TIMER_EVENT(ktwheel_expire);

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
