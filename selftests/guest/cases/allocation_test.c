// SPDX-License-Identifier: GPL-2.0
/*
 * Fail each allocation of a system call in turn. The call fails cleanly or
 * does without; either way nothing is lost, and kmemleak looks afterwards.
 */
#include <sys/syscall.h>

#include "cases/cases.h"

#define FAULTS		"/sys/kernel/debug/"

/* A case goes on until its call returns before the nth allocation. */
static struct {
	int control;
	int nth;
	bool fired;
	int no_memory;	/* how many calls said so */
} fault;

FIXTURE(failing) {};

FIXTURE_SETUP(failing)
{
	fault.control = MUST(open("/proc/thread-self/fail-nth", O_RDWR));
	fault.fired = true;
}

FIXTURE_TEARDOWN_PARENT(failing)
{
	restore_settings();
}

static void arm(void)
{
	char text[16];

	MUST(write(fault.control, text, sprintf(text, "%d", ++fault.nth)));
}

/*
 * Take the value of the call that followed arm(), and return it as outcome()
 * does. fail-nth also counts copies from and to user space, these included.
 */
static long disarm(long value)
{
	long result = outcome(value);
	char left[16] = "";

	fault.fired = pread(fault.control, left, sizeof(left), 0) > 0 &&
		      left[0] == '0';
	if (write(fault.control, "0", 1) < 0 && errno != EFAULT)
		give_up("disarming: %m");

	if (result == -ENOMEM)
		fault.no_memory++;
	/* ENFILE is how the socket layer lacks memory for an inode. */
	if (result < 0 && (!fault.fired || (result != -ENOMEM &&
					    result != -EFAULT &&
					    result != -ENFILE)))
		give_up("fault %d %s, and the call gave %ld", fault.nth,
			fault.fired ? "fired" : "did not fire", result);
	return result;
}

static long send_failing(struct end from, struct end to, int number, int len)
{
	void *data = make_datagram(number, len);
	long sent;

	arm();
	sent = disarm(sendto(from.fd, data, len, 0, &to.addr.any,
			     length_of(to)));
	free(data);
	return sent;
}

/* A failure must not use up the only socket that its user may have. */
TEST_F(failing, socket)
{
	set_setting(SYSCTL("max_user_sockets"), 1);
	while (fault.fired) {
		int fd;

		/* A new user needs a new account. */
		become(3000 + fault.nth);
		arm();
		fd = disarm(socket(family(), SOCK_SEQPACKET, 0));
		if (fd < 0)
			fd = new_socket(family());
		EXPECT_EQ(0, try_bind(fd, place(NEAR, 0)));
		close(fd);
	}
	EXPECT_GE(fault.no_memory, 2);
}

TEST_F(failing, bind)
{
	struct end far = far_end();

	while (fault.fired) {
		struct end near = place(NEAR, 5000 + fault.nth);

		near.fd = new_socket(family());
		arm();
		if (disarm(bind(near.fd, &near.addr.any, length_of(near))))
			ASSERT_EQ(0, try_bind(near.fd, near));
		pass_one(far, near);
	}
	EXPECT_GT(fault.nth, 1);
}

/* The accepted datagrams arrive, with no gap in their numbers. */
static void send_through_faults(int len)
{
	struct rdg_report delivered = { .kind = RDG_REPORT_DELIVERED };
	struct end near = near_end(), far = far_end();
	int count = 1;

	set_option(near, SOL_RDG, RDG_CONFIRM, 1);
	send_one(near, far, 0, len);
	while (fault.fired) {
		wait_resolved(near);
		if (send_failing(near, far, count, len) == len)
			count++;
	}
	expect_run(far, near, 0, count, len);
	pass_one(near, far);
	delivered.last = count;
	expect_reports(near, far, delivered);
	wait_resolved(near);
}

TEST_F(failing, send_small)
{
	send_through_faults(100);
	EXPECT_GT(fault.no_memory, 0);
}

TEST_F(failing, send_large)
{
	/* Large pages, which the kernel can do without, and several small. */
	send_through_faults(92 * KIB);
	EXPECT_GT(fault.no_memory, 1);
}

/* In a new lane each time, so that the connection has to be made too. */
TEST_F(failing, first_send)
{
	struct end far = far_end();

	while (fault.fired) {
		struct end near = end_in_lane(1 + fault.nth);

		if (send_failing(near, far, 0, 100) < 0)
			send_one(near, far, 0, 100);
		expect_one(far, near, 0, 100);
		pass_one(near, far);
	}
	EXPECT_GT(fault.no_memory, 1);
}

TEST_F(failing, watch)
{
	struct rdg_report event = { .kind = RDG_REPORT_PEER_UNREACHABLE };

	set_setting(SYSCTL("unreachable_ms"), 100);
	while (fault.fired) {
		struct end near = near_end(), silent = silent_host(fault.nth);

		set_option(near, SOL_RDG, RDG_PEER_EVENTS, 1);
		if (send_failing(near, silent, 0, 100) < 0)
			send_one(near, silent, 0, 100);
		EXPECT_EQ(100, unresolved_bytes(near));
		expect_report(near, with_port(silent, 0), event);
		EXPECT_TRUE(no_report(near));
		close_end(near);
	}
	EXPECT_GT(fault.no_memory, 2);
}

TEST_F(failing, receive)
{
	struct end near = near_end(), far = far_end();
	int len = 20000;
	char *data = make_datagram(-1, len);

	for (int number = 0; fault.fired; number++) {
		send_one(far, near, number, len);
		poll_for(near, POLLIN);
		arm();
		if (disarm(recv(near.fd, data, len, 0)) < 0)
			expect_one(near, far, number, len);
		else
			EXPECT_TRUE(is_datagram(data, number, len));
	}
	EXPECT_GT(fault.nth, 1);
}

TEST_F(failing, info)
{
	struct end near = near_end(), far = far_end();
	void *buffer = make_datagram(0, 256 * KIB);

	pass_one(near, far);
	while (fault.fired) {
		__u64 len = 256 * KIB;
		struct snapshot snapshot = { buffer };
		int result;

		arm();
		result = try_info(near.fd, RDG_INFO_ALL, buffer, &len);
		snapshot.len = len;
		if (!disarm(result))
			EXPECT_NE(NULL, find_connection(snapshot, near, far, 0));
	}
	EXPECT_GT(fault.nth, 2);
}

/* Where x86-64 maps modules. */
#define MODULES_START	"0xffffffffa0000000"
#define MODULES_END	"0xffffffffff000000"

/* The loader's own allocations are many, and not for this test. */
static void count_only_modules(const char *kind, bool on)
{
	char path[128];

	sprintf(path, FAULTS "%s/require-start", kind);
	write_text(path, on ? MODULES_START : "0");
	sprintf(path, FAULTS "%s/require-end", kind);
	write_text(path, on ? MODULES_END : "0xffffffffffffffff");
	sprintf(path, FAULTS "%s/stacktrace-depth", kind);
	write_number(path, on ? 7 : 32);
}

static void unload(void)
{
	MUST(syscall(__NR_delete_module, "rdg", O_NONBLOCK));
}

TEST_F(failing, module_load)
{
	static const char * const kinds[] = {
		"failslab", "fail_page_alloc", "fail_usercopy",
	};
	int module = MUST(open(from_environment("MODULE"), O_RDONLY));
	long result = 0;

	for (int i = 0; i < ARRAY_SIZE(kinds); i++)
		count_only_modules(kinds[i], true);
	while (fault.fired) {
		if (!result)
			unload();
		arm();
		result = disarm(syscall(__NR_finit_module, module,
					"rds_compat=1", 0));
		EXPECT_EQ(!result, !access(SYSCTL(""), F_OK));
	}
	for (int i = 0; i < ARRAY_SIZE(kinds); i++)
		count_only_modules(kinds[i], false);
	EXPECT_GT(fault.no_memory, 2);
	pass_one(near_end(), far_end());
}

TEST_HARNESS_MAIN
