// SPDX-License-Identifier: GPL-2.0
/*
 * Moving frames between the protocol and the link, and pacing all that a
 * connection does.
 *
 * Work counts in conn->owner.effort, which only io_work resets. At the limit the
 * connection stops, and its link holds back what arrives, until that worker has
 * run. So however much is waiting, the scheduler gets a turn.
 */
#include "compat.h"
#include "internal.h"
#include "trace.h"

#define RDG_EFFORT_MAX		2048
#define RDG_RETRY_MS		20

static bool rdg_conn_is_spent(const struct rdg_conn *conn)
{
	return conn->owner.effort >= RDG_EFFORT_MAX;
}

/* Does some of the work that was put off. Returns whether there may be more. */
static bool rdg_conn_tidy(struct rdg_conn *conn)
{
	unsigned int i;

	for (i = 0; i < RDG_STEP; i++) {
		bool busy = rdg_engine_tidy(&conn->engine);

		busy |= rdg_conn_collect_one(conn);
		busy |= rdg_conn_tell_one(conn);
		if (!busy)
			return false;
	}
	return true;
}

/* Finishes all the work that was put off. It may sleep, and drops the lock for that. */
void rdg_conn_settle(struct rdg_conn *conn) __must_hold(&conn->lock)
{
	lockdep_assert_held(&conn->lock);
	while (rdg_conn_tidy(conn)) {
		spin_unlock_bh(&conn->lock);
		cond_resched();
		spin_lock_bh(&conn->lock);
		conn->owner.effort = 0;
	}
}

/* Gives the link a frame, if one is due and it can take one. */
static bool rdg_attempt_send_frame(struct rdg_attempt *attempt)
{
	struct rdg_channel *channel = &attempt->channel;
	struct rdg_conn *conn = attempt->conn;
	struct rdg_link *link = attempt->link;
	struct rdg_outframe *frame;

	/* A frame behind the BYE could meet a link that has been closed, and look like a fault. */
	if (!rdg_attempt_is_up(attempt) || unlikely(attempt->closing && !channel->bye))
		return false;
	rdg_credits_repost(&channel->credits, link->reposted);
	link->reposted = 0;
	if (!rdg_engine_due(&conn->engine, channel, link->nr_batching))
		return false;
	frame = link->ops->get_frame(link);
	if (!frame)
		return false;

	rdg_attempt_build_frame(attempt, frame);
	trace_rdg_frame(conn->name, true, frame->len, &channel->credits,
			conn->engine.tx.unacked_count);
	if (!frame->has_data)
		rdg_count(conn->rn, tx_control_frames);
	conn->owner.effort += 1 + frame->staged / RDG_EFFORT_BYTES;
	if (rdg_demand_counts(frame->len, channel->frame_size))
		rdg_attempt_note_load(attempt, frame->len);
	link->ops->send(link, frame);
	return true;
}

/*
 * Sends the frames that are due, and does work that was put off, until the
 * allowance of effort is spent. Whatever may have caused either kind of work must
 * call this afterwards.
 */
void rdg_conn_pump(struct rdg_conn *conn)
{
	struct rdg_attempt *attempt = &conn->attempt;
	struct rdg_engine *engine = &conn->engine;
	unsigned int frames = 0;
	bool more = true;

	lockdep_assert_held(&conn->lock);
	/* Tidying and sending alternate, so that a backlog of one does not delay the other. */
	while (more && !rdg_conn_is_spent(conn)) {
		more = rdg_conn_tidy(conn);
		if (rdg_attempt_send_frame(attempt)) {
			frames++;
			more = true;
		}
	}
	if (frames) {
		attempt->link->ops->flush(attempt->link);
		rdg_count_add(conn->rn, tx_frames, frames);
	}
	/*
	 * Queue the worker at half of the allowance. Under a light load it then resets the
	 * effort before the connection has to stop.
	 */
	if (conn->owner.effort >= RDG_EFFORT_MAX / 2)
		queue_work(rdg_prompt_wq, &conn->io_work);
	if (!rdg_attempt_is_up(attempt))
		return;

	if (rdg_rx_owes_ack(&engine->rx) && !timer_pending(&attempt->ack_timer))
		mod_timer(&attempt->ack_timer, jiffies + rdg_sysctl_jiffies(ack_delay_ms));
	if (unlikely(rdg_tx_needs_retry(&engine->tx)) && !conn->clock.retrying) {
		conn->clock.retrying = true;
		conn->clock.retry_at = jiffies + msecs_to_jiffies(RDG_RETRY_MS);
		rdg_conn_tick_by(conn, conn->clock.retry_at);
	}
}

void rdg_conn_io_work(struct work_struct *work)
{
	struct rdg_conn *conn = container_of(work, struct rdg_conn, io_work);
	struct rdg_link *link;

	spin_lock_bh(&conn->lock);
	conn->owner.effort = 0;
	rdg_conn_pump(conn);
	link = conn->attempt.link;
	if (link && link->paused) {
		link->paused = false;
		link->ops->resume(link);
	}
	spin_unlock_bh(&conn->lock);
}

void rdg_attempt_ack_timer(struct timer_list *timer)
{
	struct rdg_attempt *attempt = timer_container_of(attempt, timer, ack_timer);
	struct rdg_conn *conn = attempt->conn;

	spin_lock(&conn->lock);
	if (rdg_rx_owes_ack(&conn->engine.rx) && !attempt->channel.ack_now) {
		attempt->channel.ack_now = true;
		rdg_conn_pump(conn);
	}
	spin_unlock(&conn->lock);
}

static void rdg_link_progress(struct rdg_link *link)
{
	rdg_conn_kick(link->owner->conn);
}

static void rdg_link_failed(struct rdg_link *link)
{
	struct rdg_attempt *attempt = link->owner;

	if (link == attempt->link && attempt->dial.state == RDG_STATE_UP)
		rdg_history_freeze(attempt);
	rdg_conn_kick(attempt->conn);
}

static void rdg_attempt_hear_rails(struct rdg_attempt *attempt)
{
	const struct rdg_rails_record *record = &attempt->channel.peer_rails;
	struct rdg_stand_ins told = { .count = record->count, .on_rail = record->on_rail };
	struct rdg_conn *conn = attempt->conn;

	attempt->channel.heard_rails = false;
	memcpy(told.addrs, record->addrs, sizeof(told.addrs));
	rdg_peer_rails_learn(&conn->key, &told);
	conn->paths.outdated = true;
	rdg_conn_kick(conn);
}

static void rdg_link_receive(struct rdg_link *link, struct rdg_inframe *frame)
{
	struct rdg_attempt *attempt = link->owner;
	struct rdg_channel *channel = &attempt->channel;
	struct rdg_conn *conn = attempt->conn;
	enum rdg_violation violation;

	/* Only a peer that accepts a probe can bring this about. */
	if (unlikely(link != attempt->link))
		return;
	/* A frame that reaches a dialler before it has started finds no terms, and fails. */
	violation = rdg_engine_input(&conn->engine, channel, frame);
	rdg_conn_flush_batches(conn);
	trace_rdg_frame(conn->name, false, frame->len, &channel->credits,
			conn->engine.tx.unacked_count);
	rdg_count(conn->rn, rx_frames);
	link->paused = rdg_conn_is_spent(conn);
	link->needs_nudge = false;
	attempt->heard = jiffies;
	conn->history.heard_at = get_jiffies_64();
	if (likely(!violation))
		rdg_attempt_measure_frame(attempt);
	if (rdg_demand_counts(frame->len, channel->frame_size))
		rdg_attempt_note_load(attempt, frame->len);
	if (unlikely(channel->heard_rails))
		rdg_attempt_hear_rails(attempt);

	if (unlikely(violation)) {
		rdg_count(conn->rn, protocol_errors);
		rdg_attempt_drop(attempt, RDG_CAUSE_PROTOCOL, violation);
	} else if (unlikely(channel->peer_bye)) {
		rdg_attempt_drop(attempt, RDG_CAUSE_IDLE, 0);
	} else if (unlikely(!link->status.established)) {
		link->status.established = true;
		rdg_conn_kick(conn);
	} else if (link->ops->acks_are_free && rdg_rx_owes_ack(&conn->engine.rx)) {
		channel->ack_now = true;
	}
}

static void rdg_link_ready(struct rdg_link *link)
{
	rdg_conn_pump(link->owner->conn);
}

static void rdg_link_starved(struct rdg_link *link)
{
	rdg_history_starved(link->owner->conn);
}

static void rdg_link_offered(struct rdg_link *link, u32 tag, u32 key, u64 address)
{
	rdg_attempt_note_load(link->owner, RDG_BUSY_BYTES);
	rdg_initiator_offered(&link->owner->conn->engine.tx, tag, key, address);
}

static void rdg_link_moved(struct rdg_link *link, u32 tag)
{
	rdg_attempt_note_load(link->owner, RDG_BUSY_BYTES);
	rdg_target_moved(&link->owner->conn->engine.target, tag);
}

static const struct rdg_link_events rdg_conn_link_events = {
	.progress = rdg_link_progress,
	.failed = rdg_link_failed,
	.receive = rdg_link_receive,
	.ready = rdg_link_ready,
	.starved = rdg_link_starved,
	.offered = rdg_link_offered,
	.moved = rdg_link_moved,
};

/* Makes @link report to @attempt, whose link or probe it is or, as a request, may become. */
void rdg_attempt_adopt(struct rdg_attempt *attempt, struct rdg_link *link)
{
	struct rdg_conn *conn = attempt->conn;

	lockdep_assert_held(&conn->lock);
	link->events = &rdg_conn_link_events;
	link->owner = attempt;
	link->lock = &conn->lock;
	link->rn = conn->rn;
	link->source = &conn->key.peer;
	link->destination = &conn->key.local;
}
