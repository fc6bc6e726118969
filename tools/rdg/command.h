/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDG_COMMAND_H
#define RDG_COMMAND_H

#include <getopt.h>

#include "util.h"

struct command_option {
	char letter;
	const char *name;
	const char *value;	/* what it takes, as in "COUNT", or NULL */
	const char *help;
};

#define MAX_OPTIONS 16

struct command {
	const char *name;
	const char *operands;
	const char *summary;
	const char *description;
	struct command_option options[MAX_OPTIONS];
	/* argv[0] is the command's name. Returns an enum exit_status. */
	int (*run)(int argc, char **argv);
};

/* main.c lists them. */
extern const struct command info_command;
extern const struct command why_command;
extern const struct command snapshot_command;
extern const struct command diff_command;
extern const struct command metrics_command;
extern const struct command ping_command;
extern const struct command send_command;
extern const struct command recv_command;
extern const struct command perf_command;
extern const struct command reset_command;

int command_run(const struct command *command, int argc, char **argv);

/*
 * The letter of the running command's next option, with its value in optarg,
 * or 0 once only operands are left, from argv[optind]. Handles --help.
 */
int next_option(int argc, char **argv);
void expect_operands(int argc, int min, int max);
__printf(1, 2) __noreturn void usage_error(const char *format, ...);

__u64 parse_number(const char *word, const char *what, __u64 min, __u64 max);
/* Seconds, perhaps with a fraction, as milliseconds that fit an int. */
int parse_seconds(const char *word, const char *what);
/* The index of the only one of @names that is @word or starts with it. */
size_t parse_keyword(const char *word, const char *what,
		     const char *const *names, size_t count);

#endif /* RDG_COMMAND_H */
