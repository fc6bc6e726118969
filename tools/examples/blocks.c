// SPDX-License-Identifier: GPL-2.0
/*
 * A server that lends its block cache, and a client that reads blocks straight
 * out of it. Build with "cc -o rdg-blocks blocks.c".
 *
 *	b$ rdg-blocks 198.18.0.2 <file
 *	a$ rdg-blocks 198.18.0.1 198.18.0.2 7 0 3 >three-blocks
 *
 * Both pin their memory, so "ulimit -l" must allow for it.
 */
#include <arpa/inet.h>
#include <endian.h>
#include <err.h>
#include <poll.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <linux/rdg.h>

#define CACHE_PORT	7008
#define BLOCK_LEN	8192
#define MAX_BLOCKS	256

/* The server's cache, or the blocks that the client has read. */
static char blocks[MAX_BLOCKS][BLOCK_LEN];

static struct sockaddr_in endpoint(const char *text, int port)
{
	struct sockaddr_in sin = {
		.sin_family = AF_INET,
		.sin_port = htons(port),
	};

	if (inet_pton(AF_INET, text, &sin.sin_addr) != 1)
		errx(2, "%s is not an IPv4 address", text);
	return sin;
}

/* The server only hands out the cookie. The kernel serves the reads without it. */
static void serve(int fd)
{
	size_t length = fread(blocks, 1, sizeof(blocks), stdin);
	struct rdg_lend_request lend = {
		.size = sizeof(lend),
		.rights = RDG_LEND_READ,
		.address = (uintptr_t)blocks,
		.length = (length + BLOCK_LEN - 1) / BLOCK_LEN * BLOCK_LEN,
	};
	uint64_t cookie;

	if (!length || getchar() != EOF || ferror(stdin))
		errx(1, "the input must have from 1 to %d blocks", MAX_BLOCKS);
	/* The region lasts until RDG_IOC_REVOKE, or until the socket is closed. */
	if (ioctl(fd, RDG_IOC_LEND, &lend))
		err(1, "lend");
	cookie = htobe64(lend.cookie);

	for (;;) {
		struct sockaddr_in from;
		socklen_t size = sizeof(from);

		if (recvfrom(fd, NULL, 0, 0, (struct sockaddr *)&from, &size) < 0)
			err(1, "recvfrom");
		if (sendto(fd, &cookie, sizeof(cookie), MSG_DONTWAIT,
			   (struct sockaddr *)&from, size) < 0)
			warn("sendto");
	}
}

static uint64_t ask_for_cookie(int fd)
{
	uint64_t cookie;
	ssize_t length;

	if (send(fd, NULL, 0, 0) < 0)
		err(1, "send");
	length = recv(fd, &cookie, sizeof(cookie), MSG_TRUNC);
	if (length < 0)
		err(1, "recv");
	if (length != sizeof(cookie))
		errx(1, "the answer is not a cookie");
	return be64toh(cookie);
}

/* A transfer rides on a datagram. This one is silent, so the server never sees it. */
static void start_read(int fd, uint64_t cookie, uint32_t block, int slot)
{
	struct rdg_transfer_request request = {
		.op = RDG_TRANSFER_READ,
		.flags = RDG_TRANSFER_SILENT,
		.length = BLOCK_LEN,
		.address = (uintptr_t)blocks[slot],
		.cookie = cookie,
		.offset = (uint64_t)block * BLOCK_LEN,
		.token = block,
	};
	union {
		char bytes[CMSG_SPACE(sizeof(request))];
		struct cmsghdr aligned;
	} control;
	struct msghdr msg = { .msg_control = &control, .msg_controllen = sizeof(control) };
	struct cmsghdr *cmsg = CMSG_FIRSTHDR(&msg);

	cmsg->cmsg_level = SOL_RDG;
	cmsg->cmsg_type = RDG_CMSG_TRANSFER;
	cmsg->cmsg_len = CMSG_LEN(sizeof(request));
	memcpy(CMSG_DATA(cmsg), &request, sizeof(request));
	if (sendmsg(fd, &msg, 0) < 0)
		err(1, "sendmsg");
}

/* Each transfer gets one completion. Until then, its memory belongs to the kernel. */
static void await_read(int fd)
{
	struct rdg_completion done;
	union {
		char bytes[CMSG_SPACE(sizeof(done))];
		struct cmsghdr aligned;
	} control;
	struct msghdr msg = { .msg_control = &control, .msg_controllen = sizeof(control) };
	struct pollfd errors = { .fd = fd };

	/* Reading the error queue never blocks. POLLERR need not be asked for. */
	if (poll(&errors, 1, -1) < 0)
		err(1, "poll");
	if (recvmsg(fd, &msg, MSG_ERRQUEUE) < 0)
		err(1, "recvmsg");
	memcpy(&done, CMSG_DATA(CMSG_FIRSTHDR(&msg)), sizeof(done));
	if (done.error)
		errx(1, "block %llu: %s", (unsigned long long)done.token, strerror(done.error));
}

static uint32_t block_number(const char *text)
{
	char *end;
	unsigned long long number = strtoull(text, &end, 10);

	if (end == text || *end || number > UINT32_MAX)
		errx(2, "%s is not a block number", text);
	return number;
}

static void fetch(int fd, struct sockaddr_in server, char **numbers, int count)
{
	int deadline_ms = 30000, off = 0;
	uint64_t cookie;

	if (setsockopt(fd, SOL_RDG, RDG_DEADLINE, &deadline_ms, sizeof(int)))
		err(1, "setsockopt");
	if (connect(fd, (struct sockaddr *)&server, sizeof(server)))
		err(1, "connect");
	cookie = ask_for_cookie(fd);

	/* Completions tell of failures too. Without reports, the error queue has only them. */
	if (setsockopt(fd, SOL_RDG, RDG_RECVERR, &off, sizeof(int)))
		err(1, "setsockopt");
	for (int i = 0; i < count; i++)
		start_read(fd, cookie, block_number(numbers[i]), i);
	for (int i = 0; i < count; i++)
		await_read(fd);
	if (fwrite(blocks, BLOCK_LEN, count, stdout) != (size_t)count || fflush(stdout))
		err(1, "write");
}

int main(int argc, char **argv)
{
	struct sockaddr_in local;
	int fd;

	if (argc != 2 && (argc < 4 || argc - 3 > MAX_BLOCKS))
		errx(2, "usage: %s LOCAL [SERVER BLOCK...], with at most %d blocks",
		     argv[0], MAX_BLOCKS);

	fd = socket(AF_RDG, SOCK_SEQPACKET, 0);
	if (fd < 0)
		err(1, "socket (is rdg loaded?)");
	local = endpoint(argv[1], argc == 2 ? CACHE_PORT : 0);
	if (bind(fd, (struct sockaddr *)&local, sizeof(local)))
		err(1, "bind");

	if (argc == 2)
		serve(fd);
	else
		fetch(fd, endpoint(argv[2], CACHE_PORT), argv + 3, argc - 3);
	return 0;
}
