// SPDX-License-Identifier: GPL-2.0
/* The rdg program: see rdg(8). */
#include <stdio.h>
#include <string.h>

#include "commands/commands.h"
#include "version.h"

static const struct command *const commands[] = {
	&info_command,
	&why_command,
	&snapshot_command,
	&diff_command,
	&metrics_command,
	&ping_command,
	&send_command,
	&recv_command,
	&perf_command,
	&reset_command,
};

static int show_help(void)
{
	puts("usage: rdg COMMAND [ARGUMENT...]\n"
	     "       rdg COMMAND --help\n"
	     "       rdg --version\n\n"
	     "Inspect and try out reliable datagrams over RDMA.\n\n"
	     "Commands, which may be shortened:");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		printf("  %-10s %s\n", commands[i]->name, commands[i]->summary);
	puts("\nExit status:\n"
	     "  0  success\n"
	     "  1  a finding, an unanswered ping or a failed datagram\n"
	     "  2  the command could not do its work");
	return EXIT_OK;
}

static const struct command *find_command(const char *word)
{
	const char *names[ARRAY_SIZE(commands)];

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		names[i] = commands[i]->name;
	return commands[parse_keyword(word, "command", names,
				      ARRAY_SIZE(names))];
}

static int dispatch(int argc, char **argv)
{
	if (argc < 1)
		usage_error("expected a command");
	if (!strcmp(*argv, "--version") || !strcmp(*argv, "-V")) {
		puts("rdg " RDG_VERSION);
		return EXIT_OK;
	}
	if (!strcmp(*argv, "help") && argc > 1)
		return command_run(find_command(argv[1]), 2,
				   (char *[]){ argv[1], "--help", NULL });
	if (!strcmp(*argv, "help") || !strcmp(*argv, "--help") ||
	    !strcmp(*argv, "-h"))
		return show_help();
	return command_run(find_command(*argv), argc, argv);
}

int main(int argc, char **argv)
{
	int status = dispatch(argc - 1, argv + 1);

	if (fflush(stdout) || ferror(stdout))
		die("cannot write to standard output: %m");
	return status;
}
