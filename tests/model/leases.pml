/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * One lease, for the model checker spin. Clients start, renew, end and claim it, in any order
 * and any number of times. It follows userlib/lease/ and the core's claim, and must change when
 * they do.
 *
 * Each atomic block makes one shared access, or reads the clock. Time may pass between any two,
 * so a client stalls anywhere and for any time. It may also be killed anywhere, and another then
 * takes its place. posts.pml shows that a post gets its line filed, so here a post is one step.
 */

/*
 * The environment variable LEFT_OUT holds the number of one of these, or zero. For the last
 * three, an end leaves another time in the word than the clock's, rounded down.
 */
mtype = {
	raising_in_start, raising_in_renew, word_before_clock, test_for_pending,
	comparison_in_start, comparison_in_renew, comparison_in_end, post_in_start, post_in_renew,
	sweep, arming_in_claim, filing_in_claim, clock_under_lock, hold_time,
	any_time_in_end, clock_in_end, rounding_down_in_end
};

mtype left_out;

#define DOES(step)	(left_out != step)
#define MIN(a, b)	((a) < (b) -> (a) : (b))
#define MAX(a, b)	((a) > (b) -> (a) : (b))

/* The third client runs only if the environment variable LARGE is set. */
#define CLIENTS		3
bool large;

/* A word holds only even times, as the real one holds only multiples of 4. */
#define ROUND_DOWN(time)	((time) & ~1)
#define ROUND_UP(time)		ROUND_DOWN((time) + 1)
#define END_OF_TIME		4
#define NEVER			14

#define IDLE		0
#define ARMED		1
#define STOPPED		2
#define HELD		3
#define WORD(state, time)	((time) << 2 | (state))
#define STATE(word)		((word) & 3)
#define TIME(word)		((word) >> 2)
#define IS_PENDING(word)	(STATE(word) == ARMED || STATE(word) == HELD)

/* Shared memory. */
byte word;
byte bound = NEVER;

/* The kernel's own. */
byte clock;
bool locked, sweep_wanted;

/* For the checks alone. */
#define NOBODY		CLIENTS
#define THE_DEAD	(CLIENTS + 1)
byte owner = NOBODY;
bool live;		/* it has been started, and not yet ended */
byte lost_tickets;	/* a bit for each ticket under which the lease has expired */
byte due_by = NEVER;	/* the latest deadline since the last call that returned */

#define TICKET_BIT(ticket)	(1 << TIME(ticket) / 2)

inline arm(time)
{
	word = WORD(ARMED, time);
	ticket = word;
	ticket_reused = (lost_tickets & TICKET_BIT(ticket)) != 0;
	assert(!ticket_reused);
	owner = _pid
}

/* A start has no ticket. A renewal that does not shorten the lease reads no clock. */
inline raise_deadline(step)
{
	if
	:: deadline = 2
	:: deadline = 4
	:: deadline = 6
	fi;
	if
	:: !DOES(step) || ticket && deadline >= TIME(ticket)
	:: else -> deadline = MAX(deadline, ROUND_UP(clock + 1))
	fi
}

inline file_line()
{
	bound = (STATE(word) == ARMED -> MIN(bound, TIME(word)) : bound)
}

/* Dead variables are zeroed, or they would multiply the states. */
inline forget()
{
	seen = 0;
	deadline = 0
}

inline may_die()
{
	if
	:: skip
	:: forget();
	   ticket = 0;
	   owner = (owner == _pid -> THE_DEAD : owner);
	   sweep_wanted = true;
	   goto next_call
	fi
}

inline post_if_needed(step)
{
	atomic { may_die(); seen = DOES(step) && deadline < bound };
	atomic {
		!seen || !locked;
		may_die();
		if
		:: seen -> file_line()
		:: else
		fi;
		due_by = (owner == _pid -> deadline : due_by);
		forget()
	}
}

inline start()
{
	if
	:: atomic { !ticket && DOES(word_before_clock) -> seen = word };
	   atomic { raise_deadline(raising_in_start) }
	:: atomic { !ticket && !DOES(word_before_clock) -> raise_deadline(raising_in_start) };
	   seen = word
	fi;
	atomic {
		if
		:: (!IS_PENDING(seen) || !DOES(test_for_pending)) &&
		   (word == seen || !DOES(comparison_in_start)) ->
			assert(!live);
			live = true;
			arm(deadline);
			due_by = NEVER;
			seen = 0
		:: else -> forget(); goto next_call
		fi
	};
	post_if_needed(post_in_start)
}

inline renew()
{
	atomic { ticket -> raise_deadline(raising_in_renew) };
	atomic {
		if
		:: word == ticket || !DOES(comparison_in_renew) ->
			assert(owner == _pid);
			arm(deadline);
			due_by = MAX(due_by, deadline)
		:: else -> assert(owner != _pid); ticket = 0; forget(); goto next_call
		fi
	};
	post_if_needed(post_in_renew)
}

inline end()
{
	atomic {
		ticket ->
		if
		:: !DOES(any_time_in_end) -> deadline = 0
		:: !DOES(clock_in_end) -> deadline = TIME(ticket)
		:: !DOES(rounding_down_in_end) -> deadline = ROUND_UP(clock)
		:: else -> deadline = ROUND_DOWN(clock)
		fi
	};
	atomic {
		if
		:: word == ticket || !DOES(comparison_in_end) ->
			assert(owner == _pid);
			word = WORD(STOPPED, deadline);
			live = false;
			owner = NOBODY;
			due_by = NEVER
		:: else -> assert(owner != _pid)
		fi;
		ticket = 0;
		forget()
	}
}

/* The hold time is one unit. A client that dies in here dies as the call returns. */
inline claim()
{
	if
	:: atomic {
		!ticket && DOES(clock_under_lock) && !locked && STATE(word) == HELD ->
		locked = true;
		deadline = ROUND_UP(clock + DOES(hold_time))
	   }
	:: atomic { !ticket && !DOES(clock_under_lock) -> deadline = ROUND_UP(clock + 1) };
	   atomic { !locked && STATE(word) == HELD -> locked = true }
	fi;
	atomic {
		if
		:: DOES(arming_in_claim) -> arm(deadline)
		:: else -> word = WORD(IDLE, TIME(word))
		fi;
		due_by = deadline
	};
	atomic {
		bound = (DOES(filing_in_claim) -> MIN(bound, deadline) : bound);
		locked = false;
		forget()
	}
}

/* Death before a call's swap changes nothing shared, so it is the same as death between calls. */
active [CLIENTS] proctype client()
{
	byte ticket, seen, deadline;
	bool ticket_reused;

	/* Nothing runs before the kernel has read the environment. */
	clock && (_pid < 2 || large);
next_call:
	do
	:: start()
	:: renew()
	:: end()
	:: claim()
	:: atomic { ticket -> may_die() }
	od
}

/* A word that has changed since it was loaded is looked at again. */
inline look()
{
	atomic { !locked && bound <= clock -> locked = true; bound = NEVER };
	seen = word;
	atomic {
		if
		:: STATE(seen) != ARMED
		:: STATE(seen) == ARMED && TIME(seen) > clock -> bound = TIME(seen)
		:: STATE(seen) == ARMED && TIME(seen) <= clock && word != seen -> bound = clock
		:: else ->
			lost_tickets = lost_tickets | TICKET_BIT(word);
			word = WORD(HELD, TIME(word));
			owner = NOBODY;
			due_by = NEVER
		fi;
		seen = 0;
		locked = false
	}
}

inline sweep_line()
{
	atomic {
		!locked && sweep_wanted ->
		sweep_wanted = false;
		if
		:: DOES(sweep) -> file_line()
		:: else
		fi;
		due_by = (owner == THE_DEAD -> TIME(word) : due_by)
	}
}

active proctype kernel()
{
	byte seen;

	atomic {
		c_code {
			now.left_out = atoi(getenv("LEFT_OUT"));
			now.large = !!getenv("LARGE");
		};
		clock = 1
	};
	do
	:: look()
	:: sweep_line()
	od
}

active proctype time()
{
	do
	:: atomic { clock && clock < END_OF_TIME -> clock++ }
	od
}

/* A live lease can be claimed now, or else the kernel will look at it in time. */
active proctype watcher()
{
	bool lost;

	atomic {
		live && !locked && STATE(word) != HELD &&
		(STATE(word) != ARMED || bound > MAX(due_by, clock));
		lost = true;
		assert(!lost)
	}
}
