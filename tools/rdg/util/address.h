/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDG_ADDRESS_H
#define RDG_ADDRESS_H

#include <netinet/in.h>

#include "util/util.h"

/* An "ip" is 16 bytes, IPv6 or IPv4-mapped, as in the module's records. */
#define IP_SIZE 16

bool ip_is_v4(const __u8 *ip);
bool ip_parse(const char *word, __u8 *ip);
bool ip_equal(const __u8 *a, const __u8 *b);
const char *ip_text(const __u8 *ip);
const char *ip_port_text(const __u8 *ip, unsigned int port);

union endpoint {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

enum port_rule {
	PORT_FORBIDDEN,
	PORT_OPTIONAL,
	PORT_REQUIRED,
};

/* HOST, HOST:PORT or [IPV6]:PORT from the command line. Exits if it is bad. */
union endpoint endpoint_parse(const char *word, enum port_rule rule);
socklen_t endpoint_size(const union endpoint *endpoint);
unsigned int endpoint_port(const union endpoint *endpoint);
void endpoint_set_port(union endpoint *endpoint, unsigned int port);
void endpoint_ip(const union endpoint *endpoint, __u8 *ip);
/* Compares addresses and ports, and takes IPv4-mapped addresses for IPv4. */
bool endpoint_equal(const union endpoint *a, const union endpoint *b);
/* Leaves out port 0. */
const char *endpoint_text(const union endpoint *endpoint);

#endif /* RDG_ADDRESS_H */
