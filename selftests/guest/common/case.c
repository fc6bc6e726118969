// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "case.h"

#define MAX_SETTINGS	16

/* Shared between processes, so that it outlives a case that aborts. */
static struct {
	int count;
	struct {
		char path[128];
		long value;
	} saved[MAX_SETTINGS];
} *settings;

void give_up(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	fputs("# ", stderr);
	vfprintf(stderr, format, args);
	fputs("\n", stderr);
	abort();
}

long must_succeed(long value, const char *call, const char *file, int line)
{
	if (value < 0)
		give_up("%s:%d: %s: %m", file, line, call);
	return value;
}

long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void keep_waiting(long since, const char *file, int line)
{
	if (now_ms() - since > BACKSTOP * 1000)
		give_up("%s:%d: waited in vain", file, line);
	usleep(10000);
}

long read_number(const char *path)
{
	int fd = open(path, O_RDONLY);
	char text[32] = "";

	if (fd < 0 || read(fd, text, sizeof(text) - 1) <= 0)
		give_up("reading %s: %m", path);
	close(fd);
	return atol(text);
}

void write_text(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);

	if (fd < 0 || write(fd, text, strlen(text)) < 0)
		give_up("writing %s to %s: %m", text, path);
	close(fd);
}

void write_number(const char *path, long value)
{
	char text[32];

	snprintf(text, sizeof(text), "%ld", value);
	write_text(path, text);
}

__attribute__((constructor)) static void share_settings(void)
{
	settings = mmap(NULL, sizeof(*settings), PROT_READ | PROT_WRITE,
			MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (settings == MAP_FAILED)
		give_up("mmap: %m");
}

void set_setting(const char *path, long value)
{
	int i = settings->count;

	if (i == MAX_SETTINGS)
		give_up("too many settings");
	snprintf(settings->saved[i].path, sizeof(settings->saved[i].path),
		 "%s", path);
	settings->saved[i].value = read_number(path);
	settings->count++;
	write_number(path, value);
}

void restore_settings(void)
{
	while (settings->count) {
		int i = --settings->count;

		write_number(settings->saved[i].path, settings->saved[i].value);
	}
}

void become(uid_t uid)
{
	/* The saved id keeps the way back open. */
	MUST(setresuid(0, 0, 0));
	MUST(setresuid(uid, uid, 0));
}

long ask_host(const char *action)
{
	char answer[32] = "";

	dprintf(STDOUT_FILENO, "# host: %s\n", action);
	if (read(STDIN_FILENO, answer, sizeof(answer) - 1) <= 0)
		give_up("the host did not %s", action);
	return atol(answer);
}
