// SPDX-License-Identifier: GPL-2.0
/* A snapshot of this host: the module's state, and what surrounds it. */
#include <glob.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "snapshot/fields.h"
#include "snapshot/survey.h"
#include "util/socket.h"

static void survey_host(struct host *host)
{
	const char *rails = read_line("/proc/sys/net/rdg/rails");
	time_t now = time(NULL);
	struct timespec uptime;
	struct utsname names;
	struct stat netns;

	uname(&names);
	set_text(host->name, names.nodename);
	set_text(host->kernel, names.release);
	strftime(host->time, sizeof(host->time), SNAPSHOT_TIME, gmtime(&now));
	set_text(host->boot_id, read_line("/proc/sys/kernel/random/boot_id") ?: "");
	clock_gettime(CLOCK_BOOTTIME, &uptime);
	host->boot_ms = uptime.tv_sec * 1000ULL + uptime.tv_nsec / 1000000;
	if (!stat("/proc/self/ns/net", &netns))
		host->netns = netns.st_ino;
	if (rails)
		set_text(host->rails, rails);
	else
		field_forget(host_fields, field_named(host_fields, "rails"), host);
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

	if (module_loaded()) {
		int fd = socket_open();

		snapshot_query(snapshot, fd, RDG_INFO_ALL);
		close(fd);
	}
	survey_host(&snapshot->host);
	survey_holders(snapshot);
	survey_network(snapshot);
	read_values(&snapshot->settings, "/proc/sys/net/rdg");

	glob("/sys/class/infiniband/*/ports/*", 0, NULL, &ports);
	for (size_t i = 0; i < ports.gl_pathc; i++)
		survey_port(append(&snapshot->ports), ports.gl_pathv[i]);
	globfree(&ports);
	survey_management_qps(snapshot);
	snapshot_sort(snapshot);
}
