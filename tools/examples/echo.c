// SPDX-License-Identifier: GPL-2.0
/*
 * An echo server and its client. Build with "cc -o rdg-example echo.c".
 *
 *	b$ rdg-example 198.18.0.2
 *	a$ rdg-example 198.18.0.1 198.18.0.2 hello
 */
#include <arpa/inet.h>
#include <err.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#include <linux/rdg.h>

#define ECHO_PORT 7007

static char buffer[RDG_MAX_DATAGRAM];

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

/* One socket serves all clients; there is nothing to listen for or accept. */
static void serve(int fd)
{
	for (;;) {
		struct sockaddr_in from;
		socklen_t size = sizeof(from);
		ssize_t length;

		length = recvfrom(fd, buffer, sizeof(buffer), 0,
				  (struct sockaddr *)&from, &size);
		if (length < 0)
			err(1, "recvfrom");
		/* Do not let a client that never reads hold up the others. */
		if (sendto(fd, buffer, length, MSG_DONTWAIT,
			   (struct sockaddr *)&from, size) < 0)
			warn("sendto");
	}
}

/* On a connected socket, recv() fails if the datagram was not delivered. */
static void ask(int fd, struct sockaddr_in server, const char *text)
{
	int deadline_ms = 30000;
	ssize_t length;

	if (setsockopt(fd, SOL_RDG, RDG_DEADLINE, &deadline_ms, sizeof(int)))
		err(1, "setsockopt");
	if (connect(fd, (struct sockaddr *)&server, sizeof(server)))
		err(1, "connect");
	if (send(fd, text, strlen(text), 0) < 0)
		err(1, "send");
	length = recv(fd, buffer, sizeof(buffer), 0);
	if (length < 0)
		err(1, "recv");
	printf("%.*s\n", (int)length, buffer);
}

int main(int argc, char **argv)
{
	struct sockaddr_in local;
	int fd;

	if (argc != 2 && argc != 4)
		errx(2, "usage: %s LOCAL [SERVER TEXT]", argv[0]);

	fd = socket(AF_RDG, SOCK_SEQPACKET, 0);
	if (fd < 0)
		err(1, "socket (is rdg loaded?)");
	local = endpoint(argv[1], argc == 2 ? ECHO_PORT : 0);
	if (bind(fd, (struct sockaddr *)&local, sizeof(local)))
		err(1, "bind");

	if (argc == 2)
		serve(fd);
	else
		ask(fd, endpoint(argv[2], ECHO_PORT), argv[3]);
	return 0;
}
