// SPDX-License-Identifier: GPL-2.0
/* Many network namespaces, each behind a veth. It needs net.rdg.tcp=1. */
#include <net/if.h>
#include <sched.h>

#include "cases/cases.h"

#define COUNT	100
#define HOST	"198.51.100.254"

static void enter(int namespace)
{
	MUST(setns(namespace, CLONE_NEWNET));
}

static int this_namespace(void)
{
	return MUST(open("/proc/self/ns/net", O_RDONLY));
}

static struct end address_of(int nth)
{
	struct end end = place("198.51.100.1", 0);

	end.addr.v4.sin_addr.s_addr += htonl(nth);
	return end;
}

/* One run of ip makes all the pairs, with the host's address and a route on each. */
static void add_interfaces(const int *namespaces)
{
	FILE *ip = popen("ip -batch -", "w");

	for (int i = 0; i < COUNT; i++) {
		fprintf(ip, "link add many%d up type veth ", i);
		fprintf(ip, "peer name eth0 netns /proc/%d/fd/%d\n", getpid(),
			namespaces[i]);
		fprintf(ip, "address add " HOST "/32 dev many%d\n", i);
		fprintf(ip, "route add 198.51.100.%d dev many%d\n", i + 1, i);
	}
	if (pclose(ip))
		give_up("ip failed");
}

/* The address's class gives it a prefix that includes HOST. */
static struct end bind_inside(int nth)
{
	struct ifreq up = { .ifr_name = "eth0", .ifr_flags = IFF_UP };
	struct ifreq address = { .ifr_name = "eth0" };
	int fd = MUST(socket(AF_INET, SOCK_DGRAM, 0));

	address.ifr_addr = address_of(nth).addr.any;
	MUST(ioctl(fd, SIOCSIFADDR, &address));
	MUST(ioctl(fd, SIOCSIFFLAGS, &up));
	close(fd);
	return bound_end(family(), address_of(nth));
}

static bool has_interface(int nth)
{
	char name[IFNAMSIZ];

	snprintf(name, sizeof(name), "many%d", nth);
	return if_nametoindex(name);
}

TEST(a_hundred)
{
	int initial = this_namespace(), namespaces[COUNT];
	struct end host, inner[COUNT];

	for (int i = 0; i < COUNT; i++) {
		MUST(unshare(CLONE_NEWNET));
		namespaces[i] = this_namespace();
	}
	enter(initial);
	add_interfaces(namespaces);
	host = end_at(HOST);
	for (int i = 0; i < COUNT; i++) {
		enter(namespaces[i]);
		inner[i] = bind_inside(i);
		close(namespaces[i]);
	}
	enter(initial);

	/* Half of the links are dialled from each side. */
	for (int i = 0; i < COUNT; i += 2)
		send_one(host, inner[i], i, 1000);
	for (int i = 0; i < COUNT; i++) {
		if (!(i & 1))
			expect_one(inner[i], host, i, 1000);
		pass_one(inner[i], host);
	}
	/* An accepted link can deliver before it is counted. */
	WAIT_UNTIL(counter("tcp_links") >= COUNT);

	for (int i = 0; i < COUNT; i++) {
		EXPECT_TRUE(has_interface(i));
		close_end(inner[i]);
	}
	for (int i = 0; i < COUNT; i++)
		WAIT_UNTIL(!has_interface(i));
}

TEST_HARNESS_MAIN
