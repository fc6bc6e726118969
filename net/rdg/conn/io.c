// SPDX-License-Identifier: GPL-2.0
/* Moving frames between the protocol and the link. */
#include "compat.h"
#include "internal.h"
#include "trace.h"

/* Frames for one hold of the lock. Only the loop link can take so many. */
#define RDG_PUMP_BUDGET	64
#define RDG_RETRY_MS	20

/* Returns how many frames it gave the link. */
static unsigned int rdg_conn_send_frames(struct rdg_conn *conn, struct rdg_link *link)
{
	struct rdg_engine *engine = &conn->engine;
	struct rdg_outframe *frame;
	unsigned int count;

	for (count = 0; count < RDG_PUMP_BUDGET && !rdg_link_has_failed(link); count++) {
		rdg_credits_repost(&engine->credits, link->reposted);
		link->reposted = 0;
		if (!rdg_engine_due(engine, link->plugs))
			break;
		frame = link->ops->get_frame(link);
		if (!frame)
			break;

		rdg_engine_output(engine, frame);
		trace_rdg_frame(conn->name, true, frame->len, engine);
		if (!frame->has_data)
			rdg_count(conn->rn, tx_control_frames);
		link->ops->send(link, frame);
	}
	return count;
}

/* Sends whatever is due. Everything that can make a frame due calls this. */
void rdg_conn_pump(struct rdg_conn *conn)
{
	struct rdg_engine *engine = &conn->engine;
	unsigned int count;

	lockdep_assert_held(&conn->lock);
	if (!rdg_conn_is_up(conn))
		return;

	count = rdg_conn_send_frames(conn, conn->link);
	if (count) {
		conn->link->ops->flush(conn->link);
		rdg_count_add(conn->rn, tx_frames, count);
		if (count == RDG_PUMP_BUDGET)
			queue_work(rdg_prompt_wq, &conn->io_work);
	}

	if (rdg_rx_owes_ack(&engine->rx) && !timer_pending(&conn->ack_timer))
		mod_timer(&conn->ack_timer, jiffies + rdg_sysctl_jiffies(ack_delay_ms));
	if (unlikely(rdg_tx_needs_retry(&engine->tx)) && !conn->retrying) {
		conn->retrying = true;
		conn->retry_at = jiffies + msecs_to_jiffies(RDG_RETRY_MS);
		rdg_conn_tick_by(conn, conn->retry_at);
	}
}

void rdg_conn_io_work(struct work_struct *work)
{
	struct rdg_conn *conn = container_of(work, struct rdg_conn, io_work);

	spin_lock_bh(&conn->lock);
	rdg_rx_collect(&conn->engine.rx);
	rdg_conn_pump(conn);
	spin_unlock_bh(&conn->lock);
}

void rdg_conn_ack_timer(struct timer_list *timer)
{
	struct rdg_conn *conn = timer_container_of(conn, timer, ack_timer);

	spin_lock(&conn->lock);
	if (rdg_rx_owes_ack(&conn->engine.rx) && !conn->engine.ack_now) {
		conn->engine.ack_now = true;
		rdg_conn_pump(conn);
	}
	spin_unlock(&conn->lock);
}

static void rdg_link_progress(struct rdg_link *link)
{
	rdg_conn_kick(link->owner);
}

static void rdg_link_failed(struct rdg_link *link)
{
	struct rdg_conn *conn = link->owner;

	if (link == conn->link && conn->state == RDG_STATE_UP)
		rdg_history_freeze(conn);
	rdg_conn_kick(conn);
}

static void rdg_link_receive(struct rdg_link *link, struct rdg_inframe *frame)
{
	struct rdg_conn *conn = link->owner;
	struct rdg_engine *engine = &conn->engine;
	enum rdg_violation violation;

	/* A dialler has given no credits yet, so this is then a violation. */
	violation = rdg_engine_input(engine, frame);
	trace_rdg_frame(conn->name, false, frame->len, engine);
	rdg_count(conn->rn, rx_frames);
	link->needs_nudge = false;
	conn->heard = jiffies;
	conn->history.heard_at = get_jiffies_64();

	if (unlikely(violation)) {
		rdg_count(conn->rn, protocol_errors);
		rdg_conn_drop(conn, RDG_CAUSE_PROTOCOL, violation);
	} else if (unlikely(engine->peer_bye)) {
		rdg_conn_drop(conn, RDG_CAUSE_IDLE, 0);
	} else if (unlikely(!link->established)) {
		link->established = true;
		rdg_conn_kick(conn);
	} else if (link->local && rdg_rx_owes_ack(&engine->rx)) {
		engine->ack_now = true;
	}
}

static void rdg_link_ready(struct rdg_link *link)
{
	rdg_conn_pump(link->owner);
}

static void rdg_link_starved(struct rdg_link *link)
{
	rdg_conn_starved(link->owner);
}

static const struct rdg_link_events rdg_conn_link_events = {
	.progress = rdg_link_progress,
	.failed = rdg_link_failed,
	.receive = rdg_link_receive,
	.ready = rdg_link_ready,
	.starved = rdg_link_starved,
};

void rdg_conn_adopt(struct rdg_conn *conn, struct rdg_link *link)
{
	link->events = &rdg_conn_link_events;
	link->owner = conn;
	link->lock = &conn->lock;
	link->rn = conn->rn;
}
