// SPDX-License-Identifier: GPL-2.0
/* An event wakes all who need it, and few others. */
#include "cases/cases.h"
#include "common/reader.h"

#define HERD	100
#define EVENTS	20
#define LEN	8
/* A thread that was seen asleep may not have left its CPU yet. */
#define STRAY	1

static int count_served(struct reader **readers, int count)
{
	int served = 0;

	for (int i = 0; i < count; i++)
		served += readers[i]->done && readers[i]->result == LEN &&
			  !(readers[i]->flags & MSG_PEEK);
	return served;
}

TEST(datagram_wakes_one_reader)
{
	struct end near = near_end(), far = far_end();
	struct reader *readers[HERD];
	long before[HERD], needless = 0;

	for (int i = 0; i < HERD; i++) {
		readers[i] = start_reader(near, NULL, LEN, 0);
		before[i] = sleeps_of(readers[i]->tid);
	}
	for (int i = 0; i < EVENTS; i++) {
		send_one(far, near, i, LEN);
		WAIT_UNTIL(count_served(readers, HERD) == i + 1);
	}
	for (int i = 0; i < HERD; i++)
		if (reader_sleeps(readers[i]))
			needless += sleeps_of(readers[i]->tid) - before[i];
	TH_LOG("%d datagrams woke readers in vain %ld times", EVENTS, needless);
	EXPECT_LE(needless, 2 * EVENTS);

	send_run(far, near, EVENTS, HERD - EVENTS, LEN);
	WAIT_UNTIL(count_served(readers, HERD) == HERD);
}

TEST(datagram_wakes_no_sender)
{
	struct end near = small_near_end(), far = far_end(), dead = silent_host(0);
	struct blocked *sender;
	long before;

	sender = block_in_send(near, dead, fill(near, dead, KIB), KIB);
	before = sleeps_of(sender->tid);
	for (int i = 0; i < EVENTS; i++) {
		pass_one(far, near);
		wait_asleep(sender);
	}
	EXPECT_LE(sleeps_of(sender->tid) - before, STRAY);

	ASSERT_EQ(0, try_cancel(near, NULL));
	EXPECT_EQ(KIB, result_of(sender));
}

TEST(room_wakes_no_reader)
{
	struct end near = small_near_end(), dead = silent_host(0);
	struct reader *reader = start_reader(near, NULL, LEN, 0);
	long before = sleeps_of(reader->tid);

	for (int i = 0; i < EVENTS; i++) {
		struct blocked *sender;

		sender = block_in_send(near, dead, fill(near, dead, KIB), KIB);
		ASSERT_EQ(0, try_cancel(near, NULL));
		ASSERT_EQ(KIB, result_of(sender));
		ASSERT_TRUE(reader_sleeps(reader));
	}
	EXPECT_LE(sleeps_of(reader->tid) - before, STRAY);

	send_one(far_end(), near, 0, LEN);
	EXPECT_TRUE(reader_got(reader, 0));
}

/* None of these takes the datagram, so each must hear of it. */
TEST(datagram_wakes_all_onlookers)
{
	struct end near = near_end(), far = far_end();
	struct reader *peekers[3], *faulters[3];
	struct blocked *pollers[3];

	for (int i = 0; i < 3; i++) {
		peekers[i] = start_reader(near, NULL, LEN, MSG_PEEK);
		faulters[i] = start_reader(near, BAD_POINTER, LEN, 0);
		pollers[i] = block_in_poll(near, POLLIN);
	}
	send_one(far, near, 0, LEN);
	for (int i = 0; i < 3; i++) {
		EXPECT_TRUE(reader_got(peekers[i], 0));
		EXPECT_EQ(-EFAULT, reader_result(faulters[i]));
		EXPECT_EQ(POLLIN, result_of(pollers[i]));
	}
	expect_one(near, far, 0, LEN);
}

#define MIXED	6
#define ROUNDS	40

enum role { PLAIN, PEEKING, FAULTING, SIGNALLED, ROLES };

static void ignore(int signal)
{
}

/* Whether a reader ended as its role allows. 0 is the end of the input. */
static bool suits(enum role role, long result)
{
	return !result || result == (role == FAULTING ? -EFAULT : LEN) ||
	       (role == SIGNALLED && result == -EINTR);
}

static void interrupt(struct reader **readers, const enum role *roles)
{
	for (int i = 0; i < MIXED; i++)
		if (roles[i] == SIGNALLED)
			pthread_kill(readers[i]->thread, SIGUSR1);
	for (int i = 0; i < MIXED; i++)
		if (roles[i] == SIGNALLED)
			reader_result(readers[i]);
}

/*
 * There are as many datagrams as plain readers, so each must be taken whoever
 * is woken first. Counts in @spoilt the readers that left without taking one.
 */
static void mixed_round(const enum role *roles, bool shut_early, int *spoilt)
{
	struct end at = near_end(), from = near_end();
	struct reader *readers[MIXED];
	unsigned int seen = 0;
	int count = 0, rest[LEN];

	for (int i = 0; i < MIXED; i++) {
		readers[i] = start_reader(at, roles[i] == FAULTING ? BAD_POINTER : NULL,
					  LEN, roles[i] == PEEKING ? MSG_PEEK : 0);
		count += roles[i] == PLAIN;
	}
	send_run(from, at, 0, count, LEN);
	interrupt(readers, roles);
	if (shut_early)
		wait_resolved(from);
	else
		WAIT_UNTIL(count_served(readers, MIXED) == count);
	MUST(shutdown(at.fd, SHUT_RD));

	for (int i = 0; i < MIXED; i++) {
		long result = reader_result(readers[i]);

		if (!suits(roles[i], result))
			give_up("a reader in role %d got %ld", roles[i], result);
		if (result == LEN && roles[i] != PEEKING)
			seen += 1 << *(int *)readers[i]->buffer;
		else if (result)
			spoilt[roles[i]]++;
		pthread_join(readers[i]->thread, NULL);
	}
	/* A reader can meet the end while one that faults holds a datagram. */
	while (shut_early && recv(at.fd, rest, LEN, MSG_DONTWAIT) == LEN)
		seen += 1 << rest[0];
	if (seen != (1 << count) - 1)
		give_up("of %d datagrams, readers took the set %#x", count, seen);
	close_end(at);
	close_end(from);
}

TEST(mixed_readers_lose_no_wakeup)
{
	struct sigaction action = { .sa_handler = ignore };
	int spoilt[ROLES] = {};

	MUST(sigaction(SIGUSR1, &action, NULL));
	srandom(1);
	for (int round = 0; round < ROUNDS; round++) {
		enum role roles[MIXED];

		for (int i = 0; i < MIXED; i++)
			roles[i] = random() % ROLES;
		roles[round % MIXED] = PLAIN;
		mixed_round(roles, round % 4 == 3, spoilt);
	}
	EXPECT_GT(spoilt[FAULTING], 0);
	EXPECT_GT(spoilt[SIGNALLED], 0);
}
