// SPDX-License-Identifier: GPL-2.0
/* rdg reset: drop the links to a peer. */
#include <errno.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "commands/commands.h"
#include "util/socket.h"

static int reset_run(int argc, char **argv)
{
	struct rdg_reset_request request = { .size = sizeof(request) };
	union endpoint peer;
	const char *name;
	int dropped;

	next_option(argc, argv);
	expect_operands(argc, 1, 1);
	peer = endpoint_parse(argv[optind], PORT_FORBIDDEN);
	endpoint_ip(&peer, request.peer);
	name = endpoint_text(&peer);

	dropped = ioctl(socket_open(), RDG_IOC_RESET, &request);
	if (dropped < 0 && errno == EPERM)
		die("resetting a link needs CAP_NET_ADMIN; run this as root");
	if (dropped < 0 && errno == ENOENT)
		die("there is no connection to %s; see \"rdg info connections\"",
		    name);
	if (dropped < 0)
		die("cannot reset the links to %s: %m", name);
	printf("dropped %s to %s\n", count_text(dropped, "link"), name);
	return EXIT_OK;
}

const struct command reset_command = {
	.name = "reset",
	.operands = "PEER",
	.summary = "drop the links to a peer",
	.description =
		"Drop every link to the address PEER. No datagram is lost: a connection with\n"
		"something to send dials again. Needs CAP_NET_ADMIN.",
	.run = reset_run,
};
