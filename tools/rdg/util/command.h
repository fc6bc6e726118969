/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDG_COMMAND_H
#define RDG_COMMAND_H

#include <getopt.h>

#include "util/util.h"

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
