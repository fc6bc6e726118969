// SPDX-License-Identifier: GPL-2.0
/* Options, operands and --help, from a command's description. */
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/command.h"

static const struct command_option help_option = {
	'h', "help", NULL, "show this text"
};

static const struct command *running;
static struct option long_options[MAX_OPTIONS + 2];
static char short_options[2 * MAX_OPTIONS + 3] = ":";

/* The running command's options, then --help, then NULL. */
static const struct command_option *option_at(size_t index)
{
	size_t count = 0;

	while (count < MAX_OPTIONS && running->options[count].name)
		count++;
	if (index < count)
		return &running->options[index];
	return index == count ? &help_option : NULL;
}

int command_run(const struct command *command, int argc, char **argv)
{
	const struct command_option *option;
	char *letters = short_options + 1;

	running = command;
	for (size_t i = 0; (option = option_at(i)); i++) {
		long_options[i].name = option->name;
		long_options[i].has_arg = !!option->value;
		long_options[i].val = option->letter;
		*letters++ = option->letter;
		if (option->value)
			*letters++ = ':';
	}
	return command->run(argc, argv);
}

static void show_help(void)
{
	const struct command_option *option;

	printf("usage: rdg %s [OPTION...]%s%s\n\n%s\n\nOptions:\n",
	       running->name, *running->operands ? " " : "", running->operands,
	       running->description);
	for (size_t i = 0; (option = option_at(i)); i++)
		printf("  -%c, --%-20s %s\n", option->letter,
		       text("%s %s", option->name, option->value ?: ""),
		       option->help);
}

int next_option(int argc, char **argv)
{
	int letter = getopt_long(argc, argv, short_options, long_options, NULL);

	switch (letter) {
	case -1:
		return 0;
	case 'h':
		show_help();
		exit(EXIT_OK);
	case ':':
		usage_error("%s needs a value", escaped(argv[optind - 1]));
	case '?':
		if (optopt && !strchr(short_options, optopt))
			usage_error("bad option -%s",
				    escaped(text("%c", optopt)));
		usage_error("bad option %s", escaped(argv[optind - 1]));
	default:
		return letter;
	}
}

void expect_operands(int argc, int min, int max)
{
	if (argc - optind < min)
		usage_error("expected %s", running->operands);
	if (argc - optind > max)
		usage_error("too many arguments");
}

void usage_error(const char *format, ...)
{
	const char *message;
	va_list args;

	va_start(args, format);
	message = vtext(format, args);
	va_end(args);
	die("%s; see \"rdg %s--help\"", message,
	    running ? text("%s ", running->name) : "");
}

__u64 parse_number(const char *word, const char *what, __u64 min, __u64 max)
{
	__u64 value;
	char *end;

	errno = 0;
	value = strtoull(word, &end, 10);
	if (!isdigit((unsigned char)*word) || *end || errno ||
	    value < min || value > max)
		usage_error("%s must be a number from %llu to %llu, not \"%s\"",
			    what, min, max, escaped(word));
	return value;
}

int parse_seconds(const char *word, const char *what)
{
	char *end;
	double ms = 1000 * strtod(word, &end);

	if (end == word || *end || isnan(ms) || ms < 0 || ms >= INT_MAX)
		usage_error("%s must be from 0 to %d seconds, not \"%s\"",
			    what, INT_MAX / 1000, escaped(word));
	/* Callers give 0 a meaning of its own, so do not round down to it. */
	return ms > 0 && ms < 1 ? 1 : ms + 0.5;
}

size_t parse_keyword(const char *word, const char *what,
		     const char *const *names, size_t count)
{
	const char *candidates = NULL;
	size_t found = 0, matches = 0;

	for (size_t i = 0; i < count && *word; i++) {
		if (!strcmp(names[i], word))
			return i;
		if (strncmp(names[i], word, strlen(word)))
			continue;
		candidates = matches++ ? text("%s or %s", candidates, names[i])
				       : names[i];
		found = i;
	}
	if (!matches)
		usage_error("unknown %s \"%s\"", what, escaped(word));
	if (matches > 1)
		usage_error("\"%s\" could be %s", word, candidates);
	return found;
}
