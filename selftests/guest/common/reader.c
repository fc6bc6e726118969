// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "memory.h"
#include "reader.h"

/* Between setting tid and done, only recv() can sleep interruptibly. */
static void *run(void *argument)
{
	struct reader *reader = argument;

	reader->tid = gettid();
	reader->result = outcome(recv(reader->end.fd, reader->buffer,
				      reader->len, reader->flags));
	reader->done = true;
	return NULL;
}

static bool is_asleep(pid_t tid)
{
	char path[64], status[256] = "";
	int fd;

	snprintf(path, sizeof(path), "/proc/self/task/%d/stat", tid);
	fd = open(path, O_RDONLY);
	if (fd < 0)
		return false;
	if (read(fd, status, sizeof(status) - 1) < 0)
		status[0] = 0;
	close(fd);
	return strstr(status, ") S ");
}

bool reader_sleeps(struct reader *reader)
{
	WAIT_UNTIL(reader->done || is_asleep(reader->tid));
	return !reader->done;
}

struct reader *start_reader(struct end at, void *buffer, int len, int flags)
{
	struct reader *reader = malloc(sizeof(*reader));

	*reader = (struct reader){
		.end = at, .buffer = buffer ?: malloc(len), .len = len,
		.flags = flags,
	};
	/* A call that looks again at its timeout would hide a lost wake-up. */
	set_timeout(at.fd, SO_RCVTIMEO, 10 * BACKSTOP * 1000);
	errno = pthread_create(&reader->thread, NULL, run, reader);
	if (errno)
		give_up("pthread_create: %m");
	reader_sleeps(reader);
	return reader;
}

long reader_result(struct reader *reader)
{
	WAIT_UNTIL(reader->done);
	return reader->result;
}

bool reader_got(struct reader *reader, int number)
{
	return reader_result(reader) == reader->len &&
	       is_datagram(reader->buffer, number, reader->len);
}

long sleeps_of(pid_t tid)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/self/task/%d/status", tid);
	return read_field(path, "voluntary_ctxt_switches:");
}

static struct uffdio_range range_of(struct page_trap trap)
{
	return (struct uffdio_range){ (uintptr_t)trap.page, getpagesize() };
}

struct page_trap new_trap(int len)
{
	struct uffdio_register watch = { .mode = UFFDIO_REGISTER_MODE_MISSING };
	int before = (len / getpagesize() + 1) * getpagesize();
	struct uffdio_api api = { .api = UFFD_API };
	struct page_trap trap;
	void *area;

	area = mmap(NULL, before + getpagesize(), PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (area == MAP_FAILED)
		give_up("mmap: %m");
	trap.page = area + before;
	trap.buffer = trap.page + 1 - len;
	trap.fd = MUST(syscall(SYS_userfaultfd, O_NONBLOCK));
	watch.range = range_of(trap);
	MUST(ioctl(trap.fd, UFFDIO_API, &api));
	MUST(ioctl(trap.fd, UFFDIO_REGISTER, &watch));
	return trap;
}

/* The fault's message is left unread, so this holds until it is settled. */
bool trap_has_caught(struct page_trap trap)
{
	struct pollfd entry = { .fd = trap.fd, .events = POLLIN };

	MUST(poll(&entry, 1, 0));
	return entry.revents == POLLIN;
}

void trap_release(struct page_trap trap)
{
	struct uffdio_zeropage fill = { .range = range_of(trap) };

	MUST(ioctl(trap.fd, UFFDIO_ZEROPAGE, &fill));
}

void trap_fail(struct page_trap trap)
{
	struct uffdio_range range = range_of(trap);

	MUST(mprotect(trap.page, range.len, PROT_NONE));
	MUST(ioctl(trap.fd, UFFDIO_WAKE, &range));
}
