/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The posting protocol, for the model checker spin: two posters against the kernel.
 * It follows userlib/array/{deadlines,post}.c and module/core/{posts,look,advance}.c, under
 * their names, and must change when they do.
 *
 * Each atomic block makes one shared access at most. Nothing waits for a poster and
 * every state is checked, so the search covers a poster that stalls after any step.
 * A poster that is killed is followed by a sweep, after which its timer must be on time.
 *
 * Memory is sequentially consistent, as the code's fences make it. Where a fence is
 * left out, the store before it takes effect after the loads that follow it, as from
 * a store buffer. The wheel has one level, since a cascade touches nothing shared.
 */

/* The environment variable LEFT_OUT holds the number of one of these, or zero. */
mtype = {
	bound_reset, line_bit, group_bit, segment_bit, doubt_of_line_bit, doubt_of_group_bit,
	doubt_of_segment_bit, doubt_of_old_word, kick, kick_a_tick_ahead, collection,
	resumption, comparison, holding, fence_after_word, fence_after_posts,
	fence_after_next_look, sweep_of_first_line, sweep_of_last_line, past_deadline_only,
	collection_by_read, clearing_before_collection
};

mtype left_out;

#define DOES(step)	(left_out != step)
#define MIN(a, b)	((a) < (b) -> (a) : (b))
#define MAX(a, b)	((a) > (b) -> (a) : (b))

/* A tick is two units of time, so that a deadline or the clock can lie within one. */
#define TICK		2
#define END_OF_TIME	4
#define NO_TICK		10
#define NEVER		(NO_TICK * TICK)
#define DUE_TICK(time)	(((time) + TICK - 1) / TICK)

/* Timers 0 and 1 share line 0, and timer 2 has line 1, in the same group or the next. */
#define TIMERS		3
#define LINE_OF(timer)	((timer) / 2)
#define GROUP_OF(line)	((line) * groups_differ)
bit groups_differ;

/* Shared memory. An armed word is its deadline. */
#define IDLE		(NEVER + 1)
#define HELD		(NEVER + 2)
byte words[TIMERS] = IDLE;
byte bounds[2] = NEVER;
byte posted_lines[2];
byte posted_groups;
bit posted_segment;
byte next_look = NEVER;
bool read_collects;

/* The kernel's own. */
byte clock;
byte filed[2] = NO_TICK;
byte wake_tick = NO_TICK;
byte look_tick = NO_TICK;
bool collecting, taken_segment;
byte taken_groups, taken_lines, past_ns;
bool locked = true;

#define NOW_TICK	(clock / TICK)
#define CURSOR		MIN(NOW_TICK, wake_tick)
#define END_OF_CURSOR_TICK	(CURSOR * TICK + 1)

/* A poster's system call, which the kernel clears as it takes it. */
#define KICK		1
#define REQUEST		2
#define DEATH		3
byte calls[2], timer_of[2], deadline_of[2];

/* From the environment variables of these names in capitals: see choose_scenario(). */
bool with_deaths, with_reads, large;

/* For the checks alone. */
bit last_setter[TIMERS];
bool returned[TIMERS];		/* the timer's last set has returned, or been swept */
bool may_fire[TIMERS];		/* it has been set since it last fired */

inline note_set(index, setter)
{
	last_setter[index] = setter;
	returned[index] = false;
	may_fire[index] = true
}

inline note_expiry(index, fired_for)
{
	assert(fired_for <= clock);
	assert(may_fire[index]);
	may_fire[index] = false
}

/* A read is due, since an expiry is unread. That read will find a past deadline's post. */
#define LEFT_TO_READ(timer)	(read_collects && words[timer] <= clock)

/* The wheel will neither work now nor wake by the tick of the timer's deadline. */
#define PASSED_OVER(timer) \
	(returned[timer] && may_fire[timer] && !LEFT_TO_READ(timer) && \
	 wake_tick > MAX(DUE_TICK(words[timer]), NOW_TICK))

active proctype watcher()
{
	bool passed_over;

	atomic {
		!locked && (PASSED_OVER(0) || PASSED_OVER(1) || PASSED_OVER(2));
		passed_over = true;
		assert(!passed_over)
	}
}

inline may_die()
{
	if
	:: with_deaths && (self == 1 || large) -> calls[self] = DEATH; goto done
	:: skip
	fi
}

/* The code tests the bit and then sets it. That acts as one step, at whichever comes last. */
inline raise_bit(bits, mask, step, doubt)
{
	atomic {
		may_die();
		if
		:: !DOES(doubt) && (bits & (mask)) -> goto done
		:: else -> bits = bits | (DOES(step) -> (mask) : 0)
		fi
	}
}

#define TIMER		timer_of[self]
#define DEADLINE	deadline_of[self]
#define LINE		LINE_OF(TIMER)
#define SEEN(shared, fence)	(DOES(fence) -> shared : early)

proctype poster(bit self)
{
	/* A load that a missing fence has let go first. */
	byte early = (DOES(fence_after_word) -> 0 : bounds[LINE]);

	/* The compare-and-swap is retried until it succeeds or finds the word held. */
	atomic {
		if
		:: words[TIMER] == HELD -> calls[self] = REQUEST; goto done
		:: else
		fi;
		note_set(TIMER, self);
		if
		:: !DOES(doubt_of_old_word) && words[TIMER] <= DEADLINE ->
			words[TIMER] = DEADLINE;
			goto done
		:: else -> words[TIMER] = DEADLINE
		fi
	};
	atomic {
		may_die();
		if
		:: DEADLINE >= SEEN(bounds[LINE], fence_after_word) -> goto done
		:: else -> early = (DOES(fence_after_posts) -> 0 : next_look)
		fi
	};
	raise_bit(posted_lines[GROUP_OF(LINE)], 1 << LINE, line_bit, doubt_of_line_bit);
	raise_bit(posted_groups, 1 << GROUP_OF(LINE), group_bit, doubt_of_group_bit);
	raise_bit(posted_segment, 1, segment_bit, doubt_of_segment_bit);
	/*
	 * The clock is read after the next look, but a later reading could only add a kick. A
	 * poster that loads read_collects at another moment may kick although the flag is set.
	 */
	atomic {
		may_die();
		early = SEEN(next_look, fence_after_posts);
		if
		:: read_collects && (DEADLINE <= clock || !DOES(past_deadline_only))
		:: DEADLINE >= early || !DOES(kick)
		:: DEADLINE < early && DEADLINE > clock &&
		   early - DEADLINE < TICK + !DOES(kick_a_tick_ahead)
		:: else -> calls[self] = KICK
		fi;
done:
		early = 0;
		!calls[self];
		if
		:: last_setter[TIMER] == self -> returned[TIMER] = true; last_setter[TIMER] = 0
		:: else
		fi;
		TIMER = 0;
		DEADLINE = 0
	}
}

inline file_by(which, time)
{
	if
	:: DUE_TICK(time) < filed[which] ->
		assert(DUE_TICK(time) >= CURSOR);
		filed[which] = DUE_TICK(time);
		wake_tick = MIN(wake_tick, filed[which]);
		bounds[which] = filed[which] * TICK
	:: else
	fi
}

inline scan_word(index)
{
	if
	:: words[index] < earliest && words[index] < due_before -> due = due | 1 << (index)
	:: words[index] < earliest && words[index] >= due_before -> earliest = words[index]
	:: else
	fi
}

inline scan_line()
{
	if
	:: atomic { line == 0 -> scan_word(0) }; atomic { scan_word(1) }
	:: atomic { line == 1 -> scan_word(2) }
	fi
}

/* A word that has changed since the scan has its line looked at again in the next tick. */
inline expire_words()
{
	do
	:: atomic {
		due ->
		timer = (due & 1 -> 0 : (due & 2 -> 1 : 2));
		due = due & (due - 1);
		word = words[timer]
	   };
	   atomic {
		if
		:: word < due_before && (words[timer] == word || !DOES(comparison)) ->
			note_expiry(timer, words[timer]);
			words[timer] = (DOES(holding) -> HELD : word)
		:: else -> earliest = MIN(earliest, clock + 1)
		fi;
		timer = 0;
		word = 0
	   }
	:: else -> break
	od
}

/* Dead variables are zeroed, or they would multiply the states. */
inline end_look()
{
	file_by(line, earliest);
	line = 0;
	earliest = 0;
	due_before = 0
}

inline look_at_words()
{
	atomic {
		line = (filed[0] == CURSOR -> 0 : 1);
		filed[line] = NO_TICK;
		due_before = END_OF_CURSOR_TICK;
		earliest = NEVER;
		bounds[line] = (DOES(bound_reset) -> NEVER : bounds[line])
	};
	scan_line();
	expire_words();
	atomic {
		/* This changes nothing, unless the reset was left out or is still in a store buffer. */
		bounds[line] = NEVER;
		end_look()
	}
}

inline look_at_posted()
{
	atomic {
		line = (taken_lines & 1 -> 0 : 1);
		taken_lines = taken_lines & (taken_lines - 1);
		due_before = past_ns;
		earliest = filed[line] * TICK
	};
	scan_line();
	if
	:: atomic { !due -> end_look() }
	:: atomic { due -> file_by(line, earliest) }; expire_words(); atomic { end_look() }
	fi
}

/* take_bits() swaps only after it has loaded a bit. Only the kernel clears one, so that is one step. */
inline collect_one()
{
	if
	:: taken_lines -> look_at_posted()
	:: atomic {
		!taken_lines && taken_groups ->
		taken_lines = posted_lines[!(taken_groups & 1)];
		posted_lines[!(taken_groups & 1)] = 0;
		taken_groups = taken_groups & (taken_groups - 1)
	   }
	:: atomic {
		!taken_lines && !taken_groups && taken_segment ->
		taken_segment = false;
		taken_groups = posted_groups;
		posted_groups = 0
	   }
	:: atomic { !taken_lines && !taken_groups && !taken_segment -> collecting = false }
	fi
}

inline begin_collection(caught_up)
{
	taken_segment = taken_segment || posted_segment;
	posted_segment = 0;
	collecting = collecting || taken_segment;
	if
	:: collecting ->
		past_ns = MAX(past_ns, (caught_up -> clock + 1 : END_OF_CURSOR_TICK));
		wake_tick = CURSOR
	:: else
	fi
}

#define FIRST_FILED	MIN(filed[0], filed[1])

inline promise_look()
{
	if
	:: atomic { FIRST_FILED < look_tick -> look_tick = FIRST_FILED; next_look = look_tick * TICK }
	:: atomic {
		FIRST_FILED > look_tick ->
		look_tick = FIRST_FILED;
		next_look = (DOES(fence_after_next_look) -> look_tick * TICK : next_look)
	   };
	   if
	   :: atomic { DOES(collection) && DOES(fence_after_next_look) -> begin_collection(false) }
	   :: atomic { !DOES(fence_after_next_look) -> begin_collection(false) };
	      next_look = look_tick * TICK
	   :: !DOES(collection)
	   fi
	:: else
	fi
}

/* The budget may run out before any look, and before any step of a collection. */
inline advance()
{
	do
	:: collecting -> collect_one()
	:: atomic {
		collecting ->
		wake_tick = (DOES(resumption) -> wake_tick : look_tick);
		locked = false;
		break
	   }
	:: !collecting ->
		promise_look();
		if
		:: collecting
		:: atomic { !collecting -> wake_tick = FIRST_FILED; locked = false; break }
		:: atomic { !collecting && FIRST_FILED <= NOW_TICK -> wake_tick = FIRST_FILED };
		   look_at_words()
		fi
	od
}

/* Clears the flag first: a poster that still saw it set has posted, and is collected. */
inline collect_for_read()
{
	if
	:: !read_collects
	:: atomic { read_collects && DOES(clearing_before_collection) -> read_collects = false };
	   atomic {
		if
		:: DOES(collection_by_read) -> begin_collection(wake_tick > NOW_TICK)
		:: else
		fi
	   }
	:: atomic {
		read_collects && !DOES(clearing_before_collection) ->
		begin_collection(wake_tick > NOW_TICK)
	   };
	   read_collects = false
	fi
}

/* A replacing add. It stores the word, which a poster may change before the line is filed. */
inline add(caller)
{
	atomic {
		calls[caller] == REQUEST ->
		locked = true;
		calls[caller] = 0;
		timer = timer_of[caller];
		line = LINE_OF(timer);
		note_set(timer, caller);
		earliest = (deadline_of[caller] > clock -> deadline_of[caller] : NEVER);
		words[timer] = (earliest == NEVER -> HELD : earliest);
		may_fire[timer] = earliest != NEVER;
		timer = 0
	};
	if
	:: atomic { !read_collects -> end_look(); locked = false }
	:: atomic { read_collects -> end_look() }; collect_for_read(); locked = false
	fi
}

/* What a read or a claim takes is left out: held words stay held. */
inline take_read()
{
	atomic { read_collects -> locked = true };
	collect_for_read();
	locked = false
}

/* The code does this only at the end of a kick. */
inline defer_kicks()
{
	atomic {
		with_reads && (words[0] == HELD || words[1] == HELD || words[2] == HELD) ->
		read_collects = true
	}
}

inline take_kick(caller)
{
	atomic {
		calls[caller] == KICK ->
		calls[caller] = 0;
		begin_collection(wake_tick > NOW_TICK)
	}
}

inline sweep_line(which, step)
{
	atomic { line = which; earliest = NEVER };
	if
	:: DOES(step) -> scan_line()
	:: else
	fi;
	atomic { earliest = MAX(earliest, CURSOR * TICK); end_look() }
}

inline sweep_after(caller)
{
	atomic { calls[caller] == DEATH -> calls[caller] = 0; locked = true };
	sweep_line(0, sweep_of_first_line);
	sweep_line(1, sweep_of_last_line);
	locked = false
}

inline choose_deadline(deadline)
{
	if
	:: deadline = 2
	:: deadline = 3
	:: deadline = 6
	fi
}

inline start_with(index, deadline)
{
	words[index] = deadline;
	may_fire[index] = true;
	returned[index] = true;
	file_by(LINE_OF(index), deadline)
}

/* Deaths and reads multiply the states, so only a large search has them in every scenario. */
#define EVERY_SCENARIO	(large || !with_deaths && !with_reads)

inline choose_scenario()
{
	if
	:: EVERY_SCENARIO -> choose_deadline(deadline_of[0])
	:: else -> deadline_of[0] = 2
	fi;
	choose_deadline(deadline_of[1]);
	if
	:: skip
	:: EVERY_SCENARIO -> start_with(0, 4)
	:: EVERY_SCENARIO -> start_with(1, 2); start_with(2, 4)
	fi;

	/* The second poster sets the first one's timer, its neighbour, or one further off. */
	if
	:: timer_of[1] = 0
	:: timer_of[1] = 1
	:: timer_of[1] = 2
	:: EVERY_SCENARIO -> timer_of[1] = 2; groups_differ = 1
	fi
}

/* The kernel reads the clock once for each hold of its lock, so time passes between those. */
active proctype kernel()
{
	byte line, timer, word, due, due_before, earliest;

	atomic {
		c_code {
			now.left_out = atoi(getenv("LEFT_OUT"));
			now.with_deaths = !!getenv("WITH_DEATHS");
			now.with_reads = !!getenv("WITH_READS");
			now.large = !!getenv("LARGE");
		};
		choose_scenario();
		look_tick = wake_tick;
		next_look = look_tick * TICK;
		clock = 1;
		locked = false;
		run poster(0);
		run poster(1)
	};
	do
	:: atomic { clock < END_OF_TIME -> clock++ }
	:: atomic { wake_tick <= NOW_TICK -> locked = true }; advance()
	:: take_kick(0)
	:: take_kick(1)
	:: add(0)
	:: add(1)
	:: sweep_after(0)
	:: sweep_after(1)
	:: defer_kicks()
	:: take_read()
	od
}
