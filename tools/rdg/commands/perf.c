// SPDX-License-Identifier: GPL-2.0
/* rdg perf: the command line. */
#include <limits.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "commands/commands.h"
#include "perf/perf.h"

enum perf_mode { MODE_SERVER, MODE_LATENCY, MODE_STREAM, MODE_CHECK };

static void parse_sizes(struct perf_sizes *sizes, char *list, const char *what, __u32 max)
{
	sizes->count = 0;
	while (list)
		*append(sizes) = parse_number(strsep(&list, ","), what,
					      sizeof(struct perf_header), max);
}

static int parse_time(const char *word, const char *what, int min_ms)
{
	int ms = parse_seconds(word, what);

	if (ms < min_ms || ms > PERF_MAX_MS)
		usage_error("%s must be from %g to %d seconds", what,
			    min_ms / 1000.0, PERF_MAX_MS / 1000);
	return ms;
}

static union endpoint parse_server(const char *word)
{
	union endpoint server = endpoint_parse(word, PORT_OPTIONAL);

	if (!endpoint_port(&server))
		endpoint_set_port(&server, PERF_PORT);
	if (endpoint_port(&server) == UINT16_MAX)
		usage_error("a server also needs the port after %d", UINT16_MAX);
	return server;
}

static int parse_transfer(const char *word)
{
	static const char *const names[] = { "read", "write" };

	return parse_keyword(word, "kind of transfer", names, ARRAY_SIZE(names)) ?
	       RDG_TRANSFER_WRITE : RDG_TRANSFER_READ;
}

static void parse_option(struct perf_options *options, int letter)
{
	switch (letter) {
	case 's':
		parse_sizes(&options->sizes, optarg, "--size", RDG_MAX_TRANSFER);
		break;
	case 't':
		options->time_ms = parse_time(optarg, "--time", 1);
		break;
	case 'w':
		options->warm_up_ms = parse_time(optarg, "--warm-up", 0);
		break;
	case 'n':
		options->sockets = parse_number(optarg, "--sockets", 1,
						PERF_MAX_SOCKETS);
		break;
	case 'l':
		options->lanes = parse_number(optarg, "--lanes", 1, 256);
		break;
	case 'b':
		parse_sizes(&options->background, optarg, "--background", RDG_MAX_DATAGRAM);
		break;
	case 'r':
		options->read_rate = parse_number(optarg, "--read-rate", 1,
						  NS_PER_SECOND);
		break;
	case 'z':
		options->zerocopy = true;
		break;
	case 'o':
		options->transfer = parse_transfer(optarg);
		break;
	case 'f':
		options->local = endpoint_parse(optarg, PORT_FORBIDDEN);
		break;
	case 'i':
		options->idle = parse_number(optarg, "--idle", 0, 30000);
		break;
	case 'B':
		options->buffer = parse_number(optarg, "--buffer", 4096,
					       INT_MAX / 2);
		break;
	case 'R':
		options->rds = true;
		break;
	case 'N':
		options->no_resets = true;
		break;
	case 'p':
		options->patience_ms = parse_time(optarg, "--patience", 1);
		break;
	case 'j':
		options->json = true;
		break;
	}
}

/* Fails if one of the options in @letters was given. */
static void refuse_options(const bool *given, const char *letters,
			   const char *reason)
{
	const struct command_option *option = perf_command.options;

	for (; option->name; option++)
		if (given[(int)option->letter] && strchr(letters, option->letter))
			usage_error("--%s is %s", option->name, reason);
}

static void check_options(const struct perf_options *options,
			  enum perf_mode mode, const bool *given)
{
	if (mode == MODE_CHECK)
		refuse_options(given, "swnlR", "not for check");
	else
		refuse_options(given, "Np", "for check");
	if (mode == MODE_CHECK && options->peers.count > 1)
		usage_error("check takes one server");
	if (mode == MODE_SERVER && options->peers.count > 1)
		usage_error("a server has one address");
	if (mode != MODE_LATENCY && options->background.count)
		usage_error("--background is for latency");
	if (mode != MODE_STREAM)
		refuse_options(given, "rzo", "for stream");
	if (options->rds)
		refuse_options(given, "zo", "not for --rds");
	if (options->transfer)
		refuse_options(given, "z", "not for --one-sided");
	for_each(size, &options->sizes)
		if (*size > RDG_MAX_DATAGRAM && !options->transfer)
			usage_error("--size must be at most %d without --one-sided",
				    RDG_MAX_DATAGRAM);
}

static void raise_file_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

static int perf_run(int argc, char **argv)
{
	static const char *const modes[] = {
		"server", "latency", "stream", "check"
	};
	/* Threads use it until the program exits. */
	static struct perf_options options = {
		.sockets = 1, .lanes = 1, .warm_up_ms = 1000,
		.patience_ms = PERF_PATIENCE_MS,
	};
	bool given[UCHAR_MAX + 1] = {};
	enum perf_mode mode;
	int letter;

	while ((letter = next_option(argc, argv))) {
		parse_option(&options, letter);
		given[letter] = true;
	}
	expect_operands(argc, 2, INT_MAX);
	mode = parse_keyword(argv[optind++], "mode", modes, ARRAY_SIZE(modes));
	while (optind < argc)
		*append(&options.peers) = parse_server(argv[optind++]);
	check_options(&options, mode, given);

	if (!options.time_ms)
		options.time_ms = mode == MODE_CHECK ? 45000 : 5000;
	options.sockets = MAX(options.sockets, options.lanes);
	if (!options.sizes.count)
		*append(&options.sizes) = mode == MODE_LATENCY ? 64 : 65536;
	if (mode == MODE_SERVER)
		options.local = options.peers.at[0];
	else if (!options.local.any.sa_family)
		options.local = socket_source_for(options.peers.at);
	raise_file_limit();
	perf_open_idle(&options);

	if (mode == MODE_SERVER)
		perf_serve(&options);
	if (mode == MODE_CHECK)
		return perf_check(&options) ? EXIT_OK : EXIT_FAULT;
	if (mode == MODE_LATENCY)
		perf_latency(&options);
	else
		perf_stream(&options);
	return EXIT_OK;
}

const struct command perf_command = {
	.name = "perf",
	.operands = "server|latency|stream|check ADDRESS[:PORT]...",
	.summary = "measure round trips and streams, or check adapters",
	.description =
		"Run \"server\" with an address of one host, then \"latency\" or \"stream\" on another\n"
		"with the addresses of one or more servers. A server uses PORT (4100) and the next.\n"
		"\n"
		"\"check\" tries the adapters between here and one server with datagrams of every\n"
		"size, and exits with 1 if any is lost, duplicated, reordered or damaged. With\n"
		"CAP_NET_ADMIN it also resets every link to that peer, which delays other traffic.",
	.options = {
		{ 's', "size", "BYTES,...", "datagram sizes, used in turn (64; 65536 for stream)" },
		{ 't', "time", "SECONDS", "how long to measure (5; 45 for check)" },
		{ 'w', "warm-up", "SECONDS", "how long to run before that (1)" },
		{ 'n', "sockets", "COUNT", "sending sockets, each with a thread (1)" },
		{ 'l', "lanes", "COUNT", "connections to each server, each with a socket (1)" },
		{ 'b', "background", "BYTES", "latency: beside a stream of this size" },
		{ 'r', "read-rate", "COUNT", "stream: each server reads COUNT datagrams a second" },
		{ 'z', "zerocopy", NULL, "stream: send with MSG_ZEROCOPY" },
		{ 'o', "one-sided", "KIND", "stream: read or write a region of the server" },
		{ 'f', "from", "ADDRESS", "the local address (by the routing table)" },
		{ 'i', "idle", "COUNT", "also bind COUNT sockets that do nothing" },
		{ 'B', "buffer", "BYTES", "the size of socket buffers" },
		{ 'R', "rds", NULL, "use AF_RDS; both ends must" },
		{ 'N', "no-resets", NULL, "check: do not reset the links to the peer" },
		{ 'p', "patience", "SECONDS", "check: how long the server may be silent (30)" },
		{ 'j', "json", NULL, "print JSON" },
	},
	.run = perf_run,
};
