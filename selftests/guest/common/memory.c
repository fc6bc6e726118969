// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "ends.h"
#include "memory.h"

long read_field(const char *path, const char *key)
{
	FILE *file = fopen(path, "r");
	bool found = false;
	char line[256];
	long sum = 0;

	if (!file)
		give_up("reading %s: %m", path);
	while (fgets(line, sizeof(line), file)) {
		const char *text = line + strspn(line, " ");

		if (strncmp(text, key, strlen(key)))
			continue;
		sum += atol(text + strlen(key));
		found = true;
	}
	fclose(file);
	if (!found)
		give_up("%s lacks %s", path, key);
	return sum;
}

static long bytes_of(const char *key)
{
	return read_field("/proc/meminfo", key) * KIB;
}

long total_memory(void)
{
	return bytes_of("MemTotal:");
}

/* MemFree leaves out the free pages on per-CPU lists. */
static long measure(void)
{
	long others;

	write_number("/proc/sys/vm/stat_refresh", 1);
	others = bytes_of("Buffers:") + bytes_of("Cached:") + bytes_of("AnonPages:");
	return total_memory() - others - bytes_of("MemFree:") -
	       read_field("/proc/zoneinfo", "count:") * getpagesize();
}

/* Pages may move between the files as they are read, so take a median. */
long kernel_memory(void)
{
	long a = measure(), b = measure(), c = measure();

	return MAX(MIN(a, b), MIN(MAX(a, b), c));
}

long settled_growth(long before, long limit)
{
	long since = now_ms();

	for (;;) {
		long growth = kernel_memory() - before;

		if (growth < limit || now_ms() - since > BACKSTOP * 1000)
			return growth;
		usleep(10000);
	}
}
