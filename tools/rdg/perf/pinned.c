// SPDX-License-Identifier: GPL-2.0
/*
 * rdg perf stream with --zerocopy or --one-sided. Each such send pins its buffer until a
 * completion comes, so a socket keeps only a window of them under way.
 */
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include <linux/errqueue.h>

#include "perf/perf.h"

/* Enough to keep a link busy, and half of the usual RLIMIT_MEMLOCK. */
#define WINDOW_BYTES	(4 << 20)
#define WINDOW_MAX	256

void perf_window_open(struct perf_window *window, int fd, size_t largest)
{
	window->fd = fd;
	window->size = MIN(MAX(WINDOW_BYTES / largest, 2), WINDOW_MAX);
}

static void take_zerocopy(struct perf_window *window, const struct sock_extended_err *range)
{
	__u32 count = range->ee_data - range->ee_info + 1;

	window->pending -= count;
	window->completed += count;
	if (range->ee_code == SO_EE_CODE_ZEROCOPY_COPIED)
		window->copied += count;
}

static void take_transfer(struct perf_window *window, const struct rdg_completion *completion)
{
	if (completion->error) {
		perf_last_words();
		die("a transfer failed: %s", strerror(completion->error));
	}
	window->pending--;
	window->completed++;
}

/* Takes an entry from the error queue. Returns false if there is none. */
static bool take_entry(struct perf_window *window)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(struct rdg_report))];
	} control;
	struct msghdr message = { .msg_control = &control, .msg_controllen = sizeof(control) };
	const void *entry = CMSG_DATA(&control.header);

	if (recvmsg(window->fd, &message, MSG_ERRQUEUE | MSG_DONTWAIT) < 0) {
		if (errno == EAGAIN)
			return false;
		perf_last_words();
		die("cannot read the error queue: %m");
	}
	if (control.header.cmsg_level != SOL_RDG) {
		take_zerocopy(window, entry);
	} else if (control.header.cmsg_type == RDG_CMSG_COMPLETION) {
		take_transfer(window, entry);
	} else {
		perf_last_words();
		die("a datagram of the stream: %s", report_text(entry));
	}
	return true;
}

/* The main thread gives up on a server that is silent, so this needs no timeout. */
static void await_completion(struct perf_window *window)
{
	struct pollfd wanted = { .fd = window->fd };

	while (!take_entry(window))
		poll(&wanted, 1, -1);
}

static void window_send(struct perf_window *window, struct msghdr *message, int flags,
			const union endpoint *to)
{
	message->msg_name = (void *)to;
	message->msg_namelen = endpoint_size(to);
	if (window->pending == window->size)
		await_completion(window);

	while (sendmsg(window->fd, message, flags) < 0) {
		bool at_limit = errno == ENOMEM || errno == ENOBUFS;

		if (at_limit && window->pending) {
			await_completion(window);
		} else if (errno != EINTR) {
			perf_last_words();
			if (at_limit)
				die("cannot pin the memory to send: %m; see \"ulimit -l\"");
			socket_send_failed(to);
		}
	}
	window->pending++;
}

void perf_send_zerocopy(struct perf_window *window, void *data, size_t size,
			const union endpoint *to)
{
	struct iovec payload = { data, size };
	struct msghdr message = { .msg_iov = &payload, .msg_iovlen = 1 };

	window_send(window, &message, MSG_ZEROCOPY, to);
}

void perf_send_transfer(struct perf_window *window, const struct rdg_transfer_request *request,
			struct perf_moved *notice, const union endpoint *to)
{
	struct iovec payload = { notice, sizeof(*notice) };
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(*request))];
	} control = { .header = { CMSG_LEN(sizeof(*request)), SOL_RDG, RDG_CMSG_TRANSFER } };
	struct msghdr message = {
		.msg_iov = &payload,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};

	memcpy(CMSG_DATA(&control.header), request, sizeof(*request));
	window_send(window, &message, 0, to);
}
