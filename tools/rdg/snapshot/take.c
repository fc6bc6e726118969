// SPDX-License-Identifier: GPL-2.0
/* A snapshot of this host: the module's state, and what surrounds it. */
#include <glob.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "snapshot/fields.h"
#include "snapshot/snapshot.h"
#include "util/socket.h"

#define set_text(array, string) snprintf(array, sizeof(typeof(array)), "%s", string)

static void survey_host(struct host *host)
{
	const char *rails = read_line("/proc/sys/net/rdg/rails");
	time_t now = time(NULL);
	struct utsname names;

	uname(&names);
	set_text(host->name, names.nodename);
	set_text(host->kernel, names.release);
	strftime(host->time, sizeof(host->time), SNAPSHOT_TIME, gmtime(&now));
	if (rails)
		set_text(host->rails, rails);
	else
		field_forget(host_fields, field_named(host_fields, "rails"), host);
}

static void survey_addresses(struct snapshot *snapshot)
{
	struct ifaddrs *list;

	if (getifaddrs(&list))
		die("cannot list this host's addresses: %m");
	for (struct ifaddrs *entry = list; entry; entry = entry->ifa_next) {
		const union endpoint *address = (void *)entry->ifa_addr;

		if (!address || entry->ifa_flags & IFF_LOOPBACK)
			continue;
		if (address->any.sa_family == AF_INET ||
		    address->any.sa_family == AF_INET6)
			endpoint_ip(address, append(&snapshot->addresses)->ip);
	}
	freeifaddrs(list);
}

/* Each file of @directory that holds a number. */
static void read_values(struct values *values, const char *directory)
{
	glob_t files = {};

	glob(text("%s/*", directory), 0, NULL, &files);
	for (size_t i = 0; i < files.gl_pathc; i++) {
		const char *name = basename(files.gl_pathv[i]);
		const char *line = read_line(files.gl_pathv[i]);

		/* "lifespan" is how long the kernel caches the counters. */
		if (line && *line && !line[strspn(line, "0123456789")] &&
		    strcmp(name, "lifespan"))
			values_add(values, name, "", strtoull(line, NULL, 10));
	}
	globfree(&files);
}

/* Without the number in "4: ACTIVE". */
static const char *attribute(const char *directory, const char *name)
{
	const char *line = read_line(text("%s/%s", directory, name)) ?: "";
	const char *colon = strstr(line, ": ");

	return colon ? colon + 2 : line;
}

/* Ethernet ports name their interface; IPoIB's is a sibling of the device. */
static const char *find_interface(const char *directory, unsigned int number)
{
	const char *name = attribute(directory, "gid_attrs/ndevs/0");
	glob_t siblings = {};

	glob(text("%s/../../device/net/*", directory), 0, NULL, &siblings);
	for (size_t i = 0; i < siblings.gl_pathc && !*name; i++)
		if (atoi(attribute(siblings.gl_pathv[i], "dev_port")) + 1U == number)
			name = text("%s", basename(siblings.gl_pathv[i]));
	globfree(&siblings);
	return name;
}

static void survey_port(struct port *port, const char *directory)
{
	if (sscanf(directory, "/sys/class/infiniband/%63[^/]/ports/%u",
		   port->device, &port->port) != 2)
		die("%s is not an RDMA port", escaped(directory));
	set_text(port->state, attribute(directory, "state"));
	set_text(port->physical_state, attribute(directory, "phys_state"));
	set_text(port->link_layer, attribute(directory, "link_layer"));
	set_text(port->interface, find_interface(directory, port->port));
	port->mtu = atoi(attribute(text("/sys/class/net/%s", port->interface),
				   "mtu"));
	read_values(&port->counters, text("%s/counters", directory));
	read_values(&port->counters, text("%s/hw_counters", directory));
	/* qib keeps its counters in a directory of its own. */
	read_values(&port->counters, text("%s/diag_counters", directory));
	read_values(&port->device_counters, text("%s/../../hw_counters", directory));
}

void snapshot_take(struct snapshot *snapshot)
{
	glob_t ports = {};

	survey_host(&snapshot->host);
	if (module_loaded()) {
		int fd = socket_open();

		snapshot_query(snapshot, fd, RDG_INFO_ALL);
		close(fd);
	}
	survey_addresses(snapshot);
	read_values(&snapshot->settings, "/proc/sys/net/rdg");

	glob("/sys/class/infiniband/*/ports/*", 0, NULL, &ports);
	for (size_t i = 0; i < ports.gl_pathc; i++)
		survey_port(append(&snapshot->ports), ports.gl_pathv[i]);
	globfree(&ports);
	snapshot_sort(snapshot);
}
