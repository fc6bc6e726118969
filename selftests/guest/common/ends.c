// SPDX-License-Identifier: GPL-2.0
/* Addresses, sockets and their options. */
#include <arpa/inet.h>
#include <linux/sockios.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "puppet.h"

const char *from_environment(const char *name)
{
	const char *value = getenv(name);

	if (!value)
		give_up("%s is not set", name);
	return value;
}

int family(void)
{
	return atoi(from_environment("FAMILY"));
}

struct end place(const char *host, int port)
{
	struct end end = { .fd = -1 };

	memset(&end.addr, 0, sizeof(end.addr));
	if (inet_pton(AF_INET, host, &end.addr.v4.sin_addr))
		end.addr.any.sa_family = AF_INET;
	else if (inet_pton(AF_INET6, host, &end.addr.v6.sin6_addr))
		end.addr.any.sa_family = AF_INET6;
	else
		give_up("%s is no address", host);
	return with_port(end, port);
}

/* The port is at the same offset in both families. */
struct end with_port(struct end end, int port)
{
	end.addr.v4.sin_port = htons(port);
	return end;
}

int port_of(struct end end)
{
	return ntohs(end.addr.v4.sin_port);
}

/* No guest has an address in the upper half of their network. */
struct end silent_host(int index)
{
	struct end end = place("198.19.0.1", 4000);
	in_addr_t *host = &end.addr.v4.sin_addr.s_addr;

	*host = htonl(ntohl(*host) + index);
	return end;
}

struct end unbound_far_port(void)
{
	return place(from_environment("FAR"), 9);
}

struct end ping_port(void)
{
	return place(from_environment("FAR"), 0);
}

socklen_t length_of(struct end end)
{
	return end.addr.any.sa_family == AF_INET6 ? sizeof(end.addr.v6) :
						    sizeof(end.addr.v4);
}

bool same_address(const union address *a, const union address *b)
{
	return !memcmp(a, b, a->any.sa_family == AF_INET6 ? sizeof(a->v6) :
							    sizeof(a->v4));
}

struct in6_addr mapped(struct end end)
{
	struct in6_addr host = { .s6_addr = { [10] = 0xff, 0xff } };

	if (end.addr.any.sa_family == AF_INET6)
		return end.addr.v6.sin6_addr;
	host.s6_addr32[3] = end.addr.v4.sin_addr.s_addr;
	return host;
}

static int socket_of_type(int domain, int type)
{
	int fd = MUST(socket(domain, type, 0));

	set_timeout(fd, SO_RCVTIMEO, BACKSTOP * 1000);
	set_timeout(fd, SO_SNDTIMEO, BACKSTOP * 1000);
	return fd;
}

int new_socket(int domain)
{
	return socket_of_type(domain, SOCK_SEQPACKET);
}

int try_bind(int fd, struct end where)
{
	return outcome(bind(fd, &where.addr.any, length_of(where)));
}

int try_connect(struct end end, struct end peer)
{
	return outcome(connect(end.fd, &peer.addr.any, length_of(peer)));
}

static struct end bind_end(int fd, struct end where)
{
	struct end end = { .fd = fd };
	socklen_t len = sizeof(end.addr);

	MUST(try_bind(end.fd, where));
	MUST(getsockname(end.fd, &end.addr.any, &len));
	set_linger(end, true, 0);
	return end;
}

struct end bound_end(int domain, struct end where)
{
	return bind_end(new_socket(domain), where);
}

struct end dgram_end(void)
{
	return bind_end(socket_of_type(family(), SOCK_DGRAM), place(from_environment("NEAR"), 0));
}

struct end end_at(const char *host)
{
	return bound_end(family(), place(host, 0));
}

struct end near_end(void)
{
	return end_at(from_environment("NEAR"));
}

static struct end open_far(int domain, struct end where, int buffer)
{
	return order_puppet((struct puppet_order){
		.verb = PUPPET_OPEN, .family = domain, .other = where,
		.len = buffer,
	}).end;
}

struct end far_end_at(const char *host, int port)
{
	return open_far(family(), place(host, port), 0);
}

struct end native_far_end(void)
{
	return open_far(AF_RDG, place(from_environment("FAR"), 0), 0);
}

struct end far_end(void)
{
	return small_far_end(0);
}

struct end small_far_end(int bytes)
{
	return open_far(family(), place(from_environment("FAR"), 0), bytes);
}

void close_end(struct end end)
{
	struct puppet_order order = { .verb = PUPPET_CLOSE, .end = end };

	if (end.far)
		order_puppet(order);
	else
		MUST(close(end.fd));
}

int try_set(int fd, int level, int name, int value)
{
	return outcome(setsockopt(fd, level, name, &value, sizeof(value)));
}

void set_option(struct end end, int level, int name, int value)
{
	if (try_set(end.fd, level, name, value))
		give_up("setting option %d/%d to %d: %m", level, name, value);
}

int get_option(struct end end, int level, int name)
{
	socklen_t len = sizeof(int);
	int value;

	if (getsockopt(end.fd, level, name, &value, &len))
		give_up("getting option %d/%d: %m", level, name);
	return value;
}

void set_timeout(int fd, int name, int ms)
{
	struct timeval time = { ms / 1000, ms % 1000 * 1000 };

	MUST(setsockopt(fd, SOL_SOCKET, name, &time, sizeof(time)));
}

void set_linger(struct end end, bool on, int seconds)
{
	struct linger how = { on, seconds };

	MUST(setsockopt(end.fd, SOL_SOCKET, SO_LINGER, &how, sizeof(how)));
}

int unresolved_bytes(struct end end)
{
	int bytes;

	MUST(ioctl(end.fd, SIOCOUTQ, &bytes));
	return bytes;
}

void wait_resolved(struct end end)
{
	WAIT_UNTIL(!unresolved_bytes(end));
}

static int poll_end(struct end end, int events, int ms)
{
	struct pollfd entry = { .fd = end.fd, .events = events };

	MUST(poll(&entry, 1, ms));
	return entry.revents;
}

int poll_now(struct end end, int events)
{
	return poll_end(end, events, 0);
}

int poll_for(struct end end, int events)
{
	long start = now_ms();
	int found = poll_end(end, events, BACKSTOP * 1000);

	/* poll() looks once more at its timeout, which hides a lost wake-up. */
	if (now_ms() - start >= BACKSTOP * 1000)
		give_up("poll for %#x timed out with %#x", events, found);
	return found;
}
