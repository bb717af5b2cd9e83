// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Runs each argument as a Lua script, and stops one that takes too long: lua_limit SCRIPT...
 *
 * Any hook slows Lua down, so none is installed until the limit's signal comes.
 */
#include <err.h>
#include <signal.h>
#include <stdio.h>

#include <lauxlib.h>
#include <lualib.h>

#include <ktwheel.h>

#define SCRIPT_NS	(200 * KTWHEEL_MSEC)

static struct ktwheel_limit *limit;
static lua_State *lua;

static void check(int result)
{
	if (result < 0)
		errx(1, "%s", ktwheel_strerror(result));
}

/* The hook stays installed, so a script that catches the error gets it again. */
static void stop_script(lua_State *state, lua_Debug *where)
{
	luaL_error(state, "out of time");
}

/*
 * lua_sethook() is the only Lua call that is safe in a signal handler. The limit is tested first,
 * since the signal may be for a script that has just ended.
 */
static void on_signal(int signo)
{
	if (ktwheel_limit_reached(limit))
		lua_sethook(lua, stop_script, LUA_MASKCOUNT, 1);
}

static void run_script(const char *script)
{
	int failed;

	check(ktwheel_limit_set(limit, ktwheel_limit_now(limit) + SCRIPT_NS));
	failed = luaL_dostring(lua, script);
	ktwheel_limit_clear(limit);
	lua_sethook(lua, NULL, 0, 0);
	if (failed)
		printf("error: %s\n", lua_tostring(lua, -1) ?: "not a string");
	lua_settop(lua, 0);
}

int main(int argc, char **argv)
{
	lua = luaL_newstate();
	if (!lua)
		errx(1, "out of memory");
	/* The base library only: a hook on the main state would not stop a coroutine. */
	luaL_requiref(lua, LUA_GNAME, luaopen_base, 1);

	sigaction(SIGALRM, &(struct sigaction) { .sa_handler = on_signal }, NULL);
	check(ktwheel_limit_open(&limit, NULL));
	check(ktwheel_limit_signal(limit, SIGALRM));
	for (int i = 1; i < argc; i++)
		run_script(argv[i]);
	lua_close(lua);
	ktwheel_limit_close(limit);
	return 0;
}
