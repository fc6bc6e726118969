// SPDX-License-Identifier: GPL-2.0
/* rdg snapshot: write this host's state as JSON. */
#include "commands/commands.h"
#include "snapshot/encode.h"

static int snapshot_run(int argc, char **argv)
{
	struct snapshot snapshot = {};

	next_option(argc, argv);
	expect_operands(argc, 0, 0);
	snapshot_take(&snapshot);
	if (!snapshot.loaded)
		complain("the rdg module is not loaded, and the snapshot says so");
	print_json(encode_snapshot(&snapshot), false);
	snapshot_free(&snapshot);
	return EXIT_OK;
}

const struct command snapshot_command = {
	.name = "snapshot",
	.operands = "",
	.summary = "write this host's state as JSON",
	.description =
		"Write all that \"rdg info\" shows to standard output, with the host's name, time,\n"
		"addresses, settings and RDMA ports. It holds no payloads. \"rdg why\", \"rdg diff\"\n"
		"and \"rdg info --file\" read it, on any host.",
	.run = snapshot_run,
};
