// SPDX-License-Identifier: GPL-2.0
/* Errors, memory, time and short-lived strings. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <linux/rdg.h>

#include "util/util.h"

static DECLARE_VECTOR(strings, char *);

static __printf(1, 0) void vcomplain(const char *format, va_list args)
{
	char message[1024];

	vsnprintf(message, sizeof(message), format, args);
	fflush(stdout);
	fprintf(stderr, "rdg: %s\n", message);
}

void complain(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vcomplain(format, args);
	va_end(args);
}

void die(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vcomplain(format, args);
	va_end(args);
	exit(EXIT_TROUBLE);
}

void *must(void *allocated)
{
	if (!allocated)
		die("out of memory");
	return allocated;
}

/* The capacity is implicit: @count rounded up to a power of two. */
void *extend(void *array, size_t count, size_t size)
{
	if (!(count & (count - 1)))
		array = must(reallocarray(array, count ? 2 * count : 1, size));
	memset((char *)array + count * size, 0, size);
	return array;
}

__u64 now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

const char *read_line(const char *path)
{
	FILE *file = fopen(path, "re");
	char line[256];
	bool found;

	if (!file)
		return NULL;
	found = fgets(line, sizeof(line), file);
	fclose(file);
	return found ? text("%.*s", (int)strcspn(line, "\n"), line) : NULL;
}

static char *keep(char *string)
{
	*append(&strings) = must(string);
	return string;
}

char *vtext(const char *format, va_list args)
{
	char *string;

	return keep(vasprintf(&string, format, args) < 0 ? NULL : string);
}

char *text(const char *format, ...)
{
	va_list args;
	char *string;

	va_start(args, format);
	string = vtext(format, args);
	va_end(args);
	return string;
}

void text_release(void)
{
	for_each(string, &strings)
		free(*string);
	strings.count = 0;
}

const char *escaped(const char *raw)
{
	char *safe = keep(malloc(4 * strlen(raw) + 1));
	char *end = safe;

	for (; *raw; raw++) {
		if (*raw >= ' ' && *raw <= '~' && *raw != '\\')
			*end++ = *raw;
		else
			end += sprintf(end, "\\x%02x", (unsigned char)*raw);
	}
	*end = '\0';
	return safe;
}

const char *duration_text(__u64 ms)
{
	if (ms == RDG_NEVER)
		return "-";
	if (ms < 1000)
		return text("%llu ms", ms);
	if (ms < 120 * 1000)
		return text("%.1f s", ms / 1e3);
	if (ms < 120 * 60000)
		return text("%llu min", ms / 60000);
	if (ms < 48 * 3600000)
		return text("%.1f h", ms / 3600e3);
	return text("%.1f d", ms / 86400e3);
}

const char *microseconds_text(__u64 us)
{
	if (us < 1000)
		return text("%llu us", us);
	return us < 10000 ? text("%.1f ms", us / 1e3) : duration_text(us / 1000);
}

const char *ago_text(__u64 ms)
{
	return ms == RDG_NEVER ? "never" : text("%s ago", duration_text(ms));
}

const char *bytes_text(__u64 bytes)
{
	const char *unit = "KMGTPE";
	double value = bytes / 1024.0;

	if (bytes < 1024)
		return text("%llu B", bytes);
	for (; value >= 1024; value /= 1024)
		unit++;
	return text("%.1f %ciB", value, *unit);
}

const char *count_text(__u64 count, const char *noun)
{
	return text("%llu %s%s", count, noun, count == 1 ? "" : "s");
}
