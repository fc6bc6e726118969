// SPDX-License-Identifier: GPL-2.0
/* Addresses, to and from text. */
#include <arpa/inet.h>
#include <netdb.h>
#include <string.h>

#include "util/address.h"
#include "util/command.h"

static const __u8 v4_prefix[12] = { [10] = 0xff, [11] = 0xff };

bool ip_is_v4(const __u8 *ip)
{
	return !memcmp(ip, v4_prefix, sizeof(v4_prefix));
}

bool ip_parse(const char *word, __u8 *ip)
{
	memcpy(ip, v4_prefix, sizeof(v4_prefix));
	return inet_pton(AF_INET, word, ip + sizeof(v4_prefix)) == 1 ||
	       inet_pton(AF_INET6, word, ip) == 1;
}

bool ip_equal(const __u8 *a, const __u8 *b)
{
	return !memcmp(a, b, IP_SIZE);
}

const char *ip_text(const __u8 *ip)
{
	char name[INET6_ADDRSTRLEN];

	if (ip_is_v4(ip))
		inet_ntop(AF_INET, ip + sizeof(v4_prefix), name, sizeof(name));
	else
		inet_ntop(AF_INET6, ip, name, sizeof(name));
	return text("%s", name);
}

const char *ip_port_text(const __u8 *ip, unsigned int port)
{
	return text(ip_is_v4(ip) ? "%s:%u" : "[%s]:%u", ip_text(ip), port);
}

/* Cut the port off @word, and return the host. */
static char *split_port(char *word, char **port)
{
	char *colon = strrchr(word, ':');
	char *bracket = strchr(word, ']');

	*port = NULL;
	if (*word == '[' && bracket && (!bracket[1] || bracket + 1 == colon)) {
		if (bracket[1])
			*port = colon + 1;
		*bracket = '\0';
		return word + 1;
	}
	if (colon && colon == strchr(word, ':')) {
		*port = colon + 1;
		*colon = '\0';
	}
	return word;
}

union endpoint endpoint_parse(const char *word, enum port_rule rule)
{
	struct addrinfo hints = { .ai_socktype = SOCK_DGRAM }, *found;
	union endpoint endpoint = {};
	char *host, *port;
	int error;

	host = split_port(text("%s", word), &port);
	if (port && rule == PORT_FORBIDDEN)
		usage_error("give \"%s\" without a port", escaped(word));
	if (!port && rule == PORT_REQUIRED)
		usage_error("\"%s\" needs a port, as in 198.18.0.2:4000 or [2001:db8::2]:4000",
			    escaped(word));

	error = getaddrinfo(host, NULL, &hints, &found);
	if (error)
		die("cannot resolve \"%s\": %s", escaped(host),
		    gai_strerror(error));
	memcpy(&endpoint, found->ai_addr, found->ai_addrlen);
	freeaddrinfo(found);
	if (port)
		endpoint_set_port(&endpoint,
				  parse_number(port, "the port", 0, 65535));
	return endpoint;
}

static bool endpoint_is_v4(const union endpoint *endpoint)
{
	return endpoint->any.sa_family == AF_INET;
}

socklen_t endpoint_size(const union endpoint *endpoint)
{
	return endpoint_is_v4(endpoint) ? sizeof(endpoint->v4)
					: sizeof(endpoint->v6);
}

unsigned int endpoint_port(const union endpoint *endpoint)
{
	return ntohs(endpoint_is_v4(endpoint) ? endpoint->v4.sin_port
					      : endpoint->v6.sin6_port);
}

void endpoint_set_port(union endpoint *endpoint, unsigned int port)
{
	if (endpoint_is_v4(endpoint))
		endpoint->v4.sin_port = htons(port);
	else
		endpoint->v6.sin6_port = htons(port);
}

void endpoint_ip(const union endpoint *endpoint, __u8 *ip)
{
	if (endpoint_is_v4(endpoint)) {
		memcpy(ip, v4_prefix, sizeof(v4_prefix));
		memcpy(ip + sizeof(v4_prefix), &endpoint->v4.sin_addr,
		       sizeof(endpoint->v4.sin_addr));
	} else {
		memcpy(ip, &endpoint->v6.sin6_addr, IP_SIZE);
	}
}

bool endpoint_equal(const union endpoint *a, const union endpoint *b)
{
	__u8 ips[2][IP_SIZE];

	endpoint_ip(a, ips[0]);
	endpoint_ip(b, ips[1]);
	return ip_equal(ips[0], ips[1]) && endpoint_port(a) == endpoint_port(b);
}

const char *endpoint_text(const union endpoint *endpoint)
{
	unsigned int port = endpoint_port(endpoint);
	__u8 ip[IP_SIZE];

	endpoint_ip(endpoint, ip);
	return port ? ip_port_text(ip, port) : ip_text(ip);
}
