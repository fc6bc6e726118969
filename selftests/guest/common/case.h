/* SPDX-License-Identifier: GPL-2.0 */
/* What a test case needs besides sockets: failing, waiting and privileges. */
#ifndef COMMON_CASE_H
#define COMMON_CASE_H

#include <errno.h>
#include <stdbool.h>
#include <stdnoreturn.h>
#include <sys/types.h>

/* Seconds. A passing case never waits this long. */
#define BACKSTOP	60

#define SYSCTL(name)	"/proc/sys/net/rdg/" name

/* Fail the case, from code that the harness's macros do not reach. */
noreturn void give_up(const char *format, ...);

/* A call's value, or minus errno. */
static inline long outcome(long value)
{
	return value < 0 ? -errno : value;
}

/* For calls that only prepare a case. */
#define MUST(call)	must_succeed(call, #call, __FILE__, __LINE__)
long must_succeed(long value, const char *call, const char *file, int line);

/* For state that has no event to wait for. */
#define WAIT_UNTIL(condition)						\
	do {								\
		long since = now_ms();					\
									\
		while (!(condition))					\
			keep_waiting(since, __FILE__, __LINE__);	\
	} while (0)
void keep_waiting(long since, const char *file, int line);
long now_ms(void);

long read_number(const char *path);
void write_text(const char *path, const char *text);
void write_number(const char *path, long value);

/* Change a setting until restore_settings(), which the parent may call. */
void set_setting(const char *path, long value);
void restore_settings(void);

/* Act as @uid, without capabilities unless it is 0. */
void become(uid_t uid);

/* Have the driver on the host do something, and return its answer. */
long ask_host(const char *action);

#endif /* COMMON_CASE_H */
