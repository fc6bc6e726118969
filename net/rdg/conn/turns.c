// SPDX-License-Identifier: GPL-2.0
/*
 * Connections take turns to dial. A thousand handshakes at once would all be slow, time out, and
 * begin again. A few at a time are each quick, and leave the CPUs to the links that work.
 *
 * A silent peer must not hold up the others, so a turn waits for it only about as long as
 * handshakes have lately needed. The dial goes on after that, but no longer counts. Dials on
 * paths that are known to be down have turns of their own.
 */
#include "internal.h"

#define RDG_TURN_MIN_MS		20U
#define RDG_TURN_MAX_MS		250U
/* For this host's own steps. A busy host begins fewer dials, but a hung device stops none. */
#define RDG_TURN_WORK_MS	1000U

/**
 * struct rdg_turns - the turns for one kind of dial
 * @line: the &struct rdg_turn that wait, oldest first
 * @free: how many turns nobody has; 0 while there is a @line
 * @newest_is_next: which end of @line to serve
 */
struct rdg_turns {
	struct list_head line;
	unsigned int free;
	bool newest_is_next;
};

static struct rdg_turns rdg_hopeful_turns = { LIST_HEAD_INIT(rdg_hopeful_turns.line), 8 };
static struct rdg_turns rdg_doubtful_turns = { LIST_HEAD_INIT(rdg_doubtful_turns.line), 2 };
/* A moving average of the time from a turn's beginning to the peer's answer. */
static unsigned int rdg_turn_ms;
/* Guards those, and each &rdg_turn.node and state. Nests inside a connection's lock. */
static DEFINE_SPINLOCK(rdg_turn_lock);

static struct rdg_turns *rdg_turns_of(const struct rdg_turn *turn)
{
	return turn->doubtful ? &rdg_doubtful_turns : &rdg_hopeful_turns;
}

/*
 * Both ends of the line are served alternately. So everybody's turn comes, and a lone newcomer
 * does not wait for a crowd that came before it.
 */
static void rdg_turns_pass_on(struct rdg_turns *turns)
{
	struct rdg_turn *next;

	if (list_empty(&turns->line)) {
		turns->free++;
		return;
	}
	turns->newest_is_next = !turns->newest_is_next;
	next = list_entry(turns->newest_is_next ? turns->line.prev : turns->line.next,
			  struct rdg_turn, node);
	list_del(&next->node);
	WRITE_ONCE(next->state, RDG_TURN_GRANTED);
	/* It cannot be freed meanwhile, because its dial ends with rdg_turn_end(). */
	rdg_conn_kick(container_of(next, struct rdg_conn, attempt.turn));
}

/* Gives up a turn or a place in line. */
static void rdg_turn_leave(struct rdg_turn *turn, enum rdg_turn_state state)
{
	lockdep_assert_held(&rdg_turn_lock);
	if (turn->state == RDG_TURN_WAITING)
		list_del(&turn->node);
	else if (turn->state == RDG_TURN_GRANTED || turn->state == RDG_TURN_HELD)
		rdg_turns_pass_on(rdg_turns_of(turn));
	WRITE_ONCE(turn->state, state);
}

static void rdg_turn_ask(struct rdg_conn *conn)
{
	struct rdg_turn *turn = &conn->attempt.turn;
	struct rdg_turns *turns;

	turn->doubtful = rdg_path_is_down(rdg_conn_path(conn));
	turns = rdg_turns_of(turn);
	WRITE_ONCE(turn->state, turns->free ? RDG_TURN_GRANTED : RDG_TURN_WAITING);
	if (turns->free) {
		turns->free--;
	} else {
		list_add_tail(&turn->node, &turns->line);
		rdg_count(conn->rn, dials_paced);
	}
}

/*
 * Returns true if the connection may now begin its dial, with rdg_turn_work(). Otherwise it is in
 * line, and its worker is kicked when it should ask again. Either way rdg_turn_end() must follow.
 */
bool rdg_turn_take(struct rdg_conn *conn)
{
	struct rdg_turn *turn = &conn->attempt.turn;
	bool taken;

	lockdep_assert_held(&conn->lock);
	spin_lock(&rdg_turn_lock);
	if (turn->state == RDG_TURN_NONE)
		rdg_turn_ask(conn);
	taken = turn->state == RDG_TURN_GRANTED;
	if (taken) {
		WRITE_ONCE(turn->state, RDG_TURN_HELD);
		turn->began = jiffies;
	}
	spin_unlock(&rdg_turn_lock);
	return taken;
}

/* Passes on a turn whose time is up, or else sets the tick for that. */
void rdg_turn_check(struct rdg_conn *conn)
{
	struct rdg_turn *turn = &conn->attempt.turn;

	lockdep_assert_held(&conn->lock);
	/* Only the connection itself enters or leaves this state. */
	if (READ_ONCE(turn->state) != RDG_TURN_HELD)
		return;
	if (time_before(jiffies, turn->ends)) {
		rdg_conn_tick_by(conn, turn->ends);
		return;
	}
	spin_lock(&rdg_turn_lock);
	/* If nobody answers, nothing else would correct an average that has become too long. */
	WRITE_ONCE(rdg_turn_ms, rdg_turn_ms * 15 / 16);
	rdg_turn_leave(turn, RDG_TURN_OVERRUN);
	spin_unlock(&rdg_turn_lock);
}

static void rdg_turn_allow(struct rdg_conn *conn, unsigned int ms)
{
	conn->attempt.turn.ends = jiffies + msecs_to_jiffies(ms);
	rdg_turn_check(conn);
}

/* The worker is about to drop the lock for a step of the dial. */
void rdg_turn_work(struct rdg_conn *conn)
{
	rdg_turn_allow(conn, RDG_TURN_WORK_MS);
}

/* The dial now waits for the network or the peer. */
void rdg_turn_wait(struct rdg_conn *conn)
{
	rdg_turn_allow(conn, clamp(2 * READ_ONCE(rdg_turn_ms), RDG_TURN_MIN_MS, RDG_TURN_MAX_MS));
}

/* The attempt, which need not have asked for a turn, has been @answered or has failed. */
void rdg_turn_end(struct rdg_conn *conn, bool answered)
{
	struct rdg_turn *turn = &conn->attempt.turn;
	unsigned int ms;

	lockdep_assert_held(&conn->lock);
	if (READ_ONCE(turn->state) == RDG_TURN_NONE)
		return;
	spin_lock(&rdg_turn_lock);
	if (answered) {
		ms = min(jiffies_to_msecs(jiffies - turn->began), RDG_TURN_MAX_MS);
		WRITE_ONCE(rdg_turn_ms, (3 * rdg_turn_ms + ms) / 4);
	}
	rdg_turn_leave(turn, RDG_TURN_NONE);
	spin_unlock(&rdg_turn_lock);
}
