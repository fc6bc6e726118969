// SPDX-License-Identifier: GPL-2.0
/*
 * rdg perf check: the server's half, which runs in the thread that echoes. It
 * has a fixed table of clients, and sends only in answer to one of them.
 */
#include <endian.h>

#include "perf/check.h"

struct client {
	bool active;
	union endpoint address;
	__u64 heard_at;
	struct check_audit audit;
	struct check_plan plan;
	__u64 sent;
};

static struct client clients[CHECK_CLIENTS];

static struct client *client_find(const union endpoint *address)
{
	for (size_t i = 0; i < CHECK_CLIENTS; i++)
		if (clients[i].active && endpoint_equal(&clients[i].address, address))
			return &clients[i];
	return NULL;
}

/* A client that was killed never says so, and loses its place by its silence. */
static struct client *client_vacancy(void)
{
	for (size_t i = 0; i < CHECK_CLIENTS; i++)
		if (!clients[i].active ||
		    now_ns() - clients[i].heard_at > PERF_PATIENCE_MS * NS_PER_MS)
			return &clients[i];
	return NULL;
}

static enum check_refusal client_admit(int fd, const struct check_request *request,
				       size_t length, const union endpoint *from)
{
	struct client *client = client_find(from) ?: client_vacancy();
	__u32 seed, frame_size;

	if (length != sizeof(*request))
		return CHECK_MALFORMED;
	seed = be32toh(request->header.run);
	frame_size = be32toh(request->frame_size);
	if (frame_size < CHECK_FRAME_MIN || frame_size > CHECK_FRAME_MAX)
		return CHECK_MALFORMED;
	if (!check_buffer_suffices(fd))
		return CHECK_SMALL_BUFFER;
	if (!client)
		return CHECK_BUSY;

	*client = (struct client){
		.active = true,
		.address = *from,
		.heard_at = now_ns(),
		.audit.plan = { seed, frame_size, CHECK_TO_SERVER },
		.plan = { seed, frame_size, CHECK_TO_CLIENT },
	};
	return CHECK_ACCEPTED;
}

static void serve_request(int fd, const struct check_request *request,
			  size_t length, const union endpoint *from)
{
	struct check_answer answer = {
		.header = { PERF_VERSION, PERF_CHECK_ANSWER, 0, request->header.run },
		.refusal = htobe32(client_admit(fd, request, length, from)),
	};

	perf_answer(fd, &answer, sizeof(answer), from);
}

/*
 * A lost datagram is answered too, once a later one has arrived, so that a
 * fault in one direction does not show as a fault in the other.
 */
static void serve_datagram(int fd, struct client *client, const void *data,
			   size_t length)
{
	check_audit_datagram(&client->audit, data, length);
	while (client->active && client->sent < client->audit.next)
		client->active = check_send(fd, &client->plan, client->sent++,
					    &client->address, 0);
	client->heard_at = now_ns();
}

static void serve_end(int fd, struct client *client, const struct check_end *end)
{
	struct check_result result = {
		.header = { PERF_VERSION, PERF_CHECK_RESULT, 0, end->header.run },
		.sent = htobe64(client->sent),
	};

	check_audit_finish(&client->audit, be64toh(end->sent));
	check_tally_encode(&client->audit.tally, result.tally);
	perf_answer(fd, &result, sizeof(result), &client->address);
	client->active = false;
}

/* Takes any datagram, and ignores one that has nothing to do with a check. */
void check_serve(int fd, const void *data, size_t length,
		 const union endpoint *from)
{
	enum perf_kind kind = perf_kind_of(data, length);
	const struct check_end *end = data;
	struct client *client = client_find(from);

	if (kind == PERF_CHECK) {
		serve_request(fd, data, length, from);
		return;
	}
	if (!client)
		return;
	if (kind == PERF_CHECK_END && length == sizeof(*end) &&
	    be32toh(end->header.run) == client->plan.seed)
		serve_end(fd, client, end);
	else
		serve_datagram(fd, client, data, length);
}
