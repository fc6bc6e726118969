// SPDX-License-Identifier: GPL-2.0
/* rdg sockets, with errors that say what to do. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "util/socket.h"

#define FAMILY_PATH "/sys/module/rdg/parameters/family"

static int try_open(void)
{
	const char *family = read_line(FAMILY_PATH);

	/* Without sysfs, or where the module loads on demand, try the default. */
	return socket(family ? atoi(family) : AF_RDG,
		      SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
}

bool module_loaded(void)
{
	int fd = try_open();

	if (fd < 0)
		return errno != EAFNOSUPPORT;
	close(fd);
	return true;
}

int socket_open(void)
{
	int fd = try_open();

	if (fd >= 0)
		return fd;
	if (errno == EAFNOSUPPORT)
		die("the rdg module is not loaded; run \"modprobe rdg\" as root");
	if (errno == EDQUOT)
		die("you have too many rdg sockets; close some, or raise net.rdg.max_user_sockets");
	die("cannot open an rdg socket: %m");
}

static const char *bind_problem(int error)
{
	switch (error) {
	case EADDRNOTAVAIL:
		return "it is not an address of this host; see \"ip address\"";
	case EADDRINUSE:
		return "the port is in use; see \"rdg info sockets\"";
	case EACCES:
		return "ports below 1024 need CAP_NET_BIND_SERVICE";
	case EINVAL:
		return "give one unicast address, with %INTERFACE if link-local, and not port 1";
	default:
		return strerror(error);
	}
}

void socket_bind_to(int fd, union endpoint *local)
{
	socklen_t size = endpoint_size(local);
	const char *name = endpoint_text(local);

	if (bind(fd, &local->any, size) || getsockname(fd, &local->any, &size))
		die("cannot bind to %s: %s", name, bind_problem(errno));
}

int socket_bind(union endpoint *local)
{
	int fd = socket_open();

	socket_bind_to(fd, local);
	return fd;
}

/* Connecting a UDP socket consults the routing table and sends nothing. */
union endpoint socket_source_for(const union endpoint *peer)
{
	int fd = socket(peer->any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	socklen_t size = endpoint_size(peer);
	const char *name = endpoint_text(peer);
	union endpoint local = {};

	if (fd < 0 || connect(fd, &peer->any, size) ||
	    getsockname(fd, &local.any, &size))
		die("no local address leads to %s: %m; see \"ip route\", or give --from",
		    name);
	close(fd);
	endpoint_set_port(&local, 0);
	return local;
}

int socket_connect(const union endpoint *peer, const char *from, int lane)
{
	union endpoint local = from ? endpoint_parse(from, PORT_OPTIONAL)
				    : socket_source_for(peer);
	int fd = socket_bind(&local);

	if (lane)
		socket_set(fd, RDG_LANE, lane);
	if (connect(fd, &peer->any, endpoint_size(peer)))
		socket_send_failed(peer);
	return fd;
}

void socket_set(int fd, int option, int value)
{
	if (setsockopt(fd, SOL_RDG, option, &value, sizeof(value)))
		die("cannot set socket option %d to %d: %m", option, value);
}

void socket_cancel_all(int fd)
{
	if (setsockopt(fd, SOL_RDG, RDG_CANCEL_SENT_TO, NULL, 0))
		die("cannot cancel datagrams: %m");
}

static const char *send_problem(int error)
{
	switch (error) {
	case ENETUNREACH:
		return text("a loopback address cannot reach other hosts, %s",
			    "and a network namespace needs an RDMA device or net.rdg.tcp=1");
	case EAFNOSUPPORT:
		return "one address is IPv4 and the other IPv6";
	case EINVAL:
		return "it is not a unicast address, or is link-local and lacks %INTERFACE";
	case EDQUOT:
		return "you are at a limit; see net.rdg.max_user_connections and max_user_kbytes";
	case ENOSPC:
		return "this host has too many connections; see net.rdg.max_connections";
	case EMSGSIZE:
		return "the datagram exceeds the send buffer; see net.rdg.wmem_default";
	default:
		return strerror(error);
	}
}

void socket_send_failed(const union endpoint *peer)
{
	const char *problem = send_problem(errno);

	die("cannot send to %s: %s", endpoint_text(peer), problem);
}

bool socket_report(int fd, struct rdg_report *report)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(*report))];
	} control = {};
	struct msghdr message = {
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};

	if (recvmsg(fd, &message, MSG_ERRQUEUE | MSG_DONTWAIT) < 0) {
		if (errno == EAGAIN)
			return false;
		die("cannot read the error queue: %m");
	}
	if (control.header.cmsg_level != SOL_RDG ||
	    control.header.cmsg_type != RDG_CMSG_REPORT)
		die("the error queue holds something other than a report");
	memcpy(report, CMSG_DATA(&control.header), sizeof(*report));
	return true;
}

static const char *failure_text(int error)
{
	switch (error) {
	case ECONNREFUSED:
		return "no socket is bound to that port";
	case ECONNRESET:
		return "the peer restarted, or forgot the connection";
	case ETIMEDOUT:
		return "the deadline passed";
	default:
		return "failed";
	}
}

const char *report_text(const struct rdg_report *report)
{
	if (report->kind == RDG_REPORT_OVERFLOW)
		return "too many failures to report; outcome unknown";
	return text("%s (%s); %s", failure_text(report->error),
		    strerror(report->error),
		    report->flags & RDG_REPORT_MAY_HAVE_ARRIVED ?
		    "may have arrived" : "not delivered");
}
