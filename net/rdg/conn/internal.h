/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Private to conn/. Functions need the connection's lock unless they say not.
 *
 * The files are listed from the bottom up, and each calls only those before it.
 * On top of them all are request.c, revoke.c, submit.c and info.c.
 */
#ifndef _RDG_CONN_INTERNAL_H
#define _RDG_CONN_INTERNAL_H

#include "conn.h"
#include "rails/rails.h"
#include "sysctl.h"

/* Copying this many bytes is about as much work as handling a record. */
#define RDG_EFFORT_BYTES 256

/* sched.c. Transitions can block for long, so prompt work has a queue of its own. */
extern struct workqueue_struct *rdg_slow_wq;
extern struct workqueue_struct *rdg_prompt_wq;
void rdg_conn_tick_by(struct rdg_conn *conn, unsigned long when);

/* turns.c */
bool rdg_turn_take(struct rdg_conn *conn);
void rdg_turn_work(struct rdg_conn *conn);
void rdg_turn_wait(struct rdg_conn *conn);
void rdg_turn_check(struct rdg_conn *conn);
void rdg_turn_end(struct rdg_conn *conn, bool answered);

/* size.c */
bool rdg_conn_is_busy(const struct rdg_conn *conn);
void rdg_attempt_note_load(struct rdg_attempt *attempt, u32 bytes);
bool rdg_attempt_check_size(struct rdg_attempt *attempt);

/* reap.c */
void rdg_link_reap(struct rdg_link *link);
void rdg_attempt_drain_link(struct rdg_attempt *attempt, bool was_up);
void rdg_attempt_discard_link(struct rdg_attempt *attempt);
void rdg_conn_await_links(struct rdg_conn *conn);

/* usage.c */
void rdg_conn_file(struct rdg_conn *conn);
struct rdg_conn *rdg_conns_first_idle(void);
int rdg_conn_activate(struct rdg_conn *conn, struct rdg_user *user, bool incoming);
void rdg_conn_bill(struct rdg_conn *conn, struct rdg_user *user);
void rdg_conn_deactivate(struct rdg_conn *conn);

/* watch.c */
void rdg_conn_watch(struct rdg_conn *conn, struct rdg_peer *peer);
void rdg_conn_tell(struct rdg_conn *conn, enum rdg_report_kind kind);
bool rdg_conn_tell_one(struct rdg_conn *conn);

/* history.c */
struct rdg_diagnosis rdg_link_diagnose(const struct rdg_link *link);
void rdg_history_starved(struct rdg_conn *conn);
void rdg_history_restart(struct rdg_conn *conn, u64 before);
void rdg_history_freeze(const struct rdg_attempt *attempt);
void rdg_history_link_up(struct rdg_conn *conn, const struct rdg_link *link);
void rdg_history_note_move(struct rdg_conn *conn, const struct rdg_link *link);
void rdg_history_link_down(struct rdg_conn *conn, const struct rdg_link *link);
void rdg_history_attempt_failed(struct rdg_conn *conn, const struct rdg_fault *fault);
void rdg_history_tell(const struct rdg_conn *conn, struct rdg_hello *hello);
void rdg_history_hear(struct rdg_conn *conn, const struct rdg_hello *hello);

/* expiry.c */
void rdg_conn_set_expiry(struct rdg_conn *conn, struct rdg_tx_dgram *dgram, unsigned int ms);
void rdg_conn_clear_expiry(struct rdg_conn *conn, struct rdg_tx_dgram *dgram);
bool rdg_conn_expire(struct rdg_conn *conn);

/* ping.c */
enum rdg_refusal rdg_conn_answer_ping(struct rdg_conn *conn);

/* transfer.c; see &struct rdg_engine_ops. */
int rdg_conn_op_offer(struct rdg_engine_owner *owner, struct rdg_transfer *transfer, u32 offset,
		      u32 *len, u32 tag);
void rdg_conn_op_withdraw(struct rdg_engine_owner *owner);
void rdg_conn_op_load(struct rdg_engine_owner *owner, struct rdg_transfer *transfer, u32 offset,
		      void *to, u32 len);
void rdg_conn_op_store(struct rdg_engine_owner *owner, struct rdg_transfer *transfer, u32 offset,
		       const struct rdg_inframe *frame, u32 payload, u32 len);
void rdg_conn_op_complete(struct rdg_engine_owner *owner, struct rdg_transfer *transfer);
enum rdg_status rdg_conn_op_put(struct rdg_engine_owner *owner, const struct rdg_chunk *chunk,
				const struct rdg_inframe *frame, u32 payload);
enum rdg_status rdg_conn_op_get(struct rdg_engine_owner *owner, const struct rdg_chunk *chunk,
				void *to);
enum rdg_status rdg_conn_op_modify(struct rdg_engine_owner *owner, const struct rdg_chunk *chunk,
				   const struct rdg_operands *operands, u64 *old);
int rdg_conn_op_move(struct rdg_engine_owner *owner, const struct rdg_chunk *chunk, u32 tag);

/* batch.c */
void rdg_conn_batch_arrived(struct rdg_conn *conn, struct rdg_port *port,
			    struct rdg_rx_dgram *dgram);
void rdg_conn_batch_acked(struct rdg_conn *conn, struct rdg_tx_dgram *dgram);
void rdg_conn_flush_batches(struct rdg_conn *conn);

/* deliver.c */
extern const struct rdg_engine_ops rdg_conn_engine_ops;
bool rdg_conn_collect_one(struct rdg_conn *conn);

/* measure.c */
void rdg_attempt_start_meter(struct rdg_attempt *attempt);
void rdg_attempt_build_frame(struct rdg_attempt *attempt, struct rdg_outframe *frame);
void rdg_attempt_measure_frame(struct rdg_attempt *attempt);

/* io.c */
void rdg_attempt_adopt(struct rdg_attempt *attempt, struct rdg_link *link);
void rdg_attempt_ack_timer(struct timer_list *timer);
void rdg_conn_pump(struct rdg_conn *conn);
void rdg_conn_settle(struct rdg_conn *conn);
void rdg_conn_io_work(struct work_struct *work);

/* paths.c */
void rdg_route_name(struct rdg_path_name *name, const struct rdg_key *route,
		    enum rdg_transport transport);
void rdg_conn_check_paths(struct rdg_conn *conn);
void rdg_conn_list_paths(struct rdg_conn *conn);
void rdg_conn_review_paths(struct rdg_conn *conn, struct rdg_failover_facts *facts);
void rdg_attempt_tell_rails(struct rdg_attempt *attempt);
bool rdg_attempt_is_guarded(const struct rdg_attempt *attempt);
struct rdg_link *rdg_conn_create_link(struct rdg_conn *conn, struct rdg_path *path);
void rdg_hello_init(struct rdg_hello *hello, struct rdg_link *link, u32 features);

/* probe.c */
void rdg_conn_collect_probes(struct rdg_conn *conn);
bool rdg_conn_probe(struct rdg_conn *conn, const struct rdg_failover_facts *facts);
void rdg_conn_poll_probes(struct rdg_conn *conn);

/* timer.c */
void rdg_attempt_check_silence(struct rdg_attempt *attempt);
void rdg_conn_check_failover(struct rdg_conn *conn);
void rdg_attempt_check_path(struct rdg_attempt *attempt);
void rdg_conn_tick(struct work_struct *work);
void rdg_conn_check_times(struct rdg_conn *conn);

/* machine.c */
void rdg_conn_work(struct work_struct *work);

/* table.c. These take the lock themselves, and call @fn under it. */
int rdg_conn_with(const struct rdg_key *key, rdg_conn_fn fn, void *arg);
void rdg_conn_in_steps(const struct rdg_key *key, rdg_conn_fn fn, void *arg);
int rdg_conn_with_new(const struct rdg_key *key, struct rdg_user *user, rdg_conn_fn fn, void *arg);

static inline struct rdg_conn *to_conn(struct rdg_engine_owner *owner)
{
	return container_of(owner, struct rdg_conn, owner);
}

/* The path of the link, or of the latest attempt to make one. */
static inline struct rdg_path *rdg_conn_path(const struct rdg_conn *conn)
{
	return conn->paths.failover.active;
}

/* Queues the worker, which decides whether the attempt must change state. */
static inline void rdg_conn_kick(struct rdg_conn *conn)
{
	queue_work(rdg_slow_wq, &conn->work);
}

static inline bool rdg_attempt_is_up(const struct rdg_attempt *attempt)
{
	return attempt->dial.state == RDG_STATE_UP && !rdg_link_has_failed(attempt->link);
}

/* Ends the link or the handshake, if there is one that has not failed already. */
static inline void rdg_attempt_drop(struct rdg_attempt *attempt, enum rdg_cause cause, u32 detail)
{
	if (attempt->link && !rdg_link_has_failed(attempt->link))
		rdg_link_fail_locked(attempt->link, cause, detail, 0);
}

/*
 * Has the peer end a link that is up, so that it does not take that for a fault. The caller
 * must pump.
 */
static inline void rdg_attempt_close(struct rdg_attempt *attempt)
{
	attempt->closing = true;
	attempt->deadline = jiffies + rdg_sysctl_jiffies(peer_timeout_ms);
	attempt->channel.bye = true;
}

/* Returns any one of the connection's watchers, or NULL. */
static inline struct rdg_peer *rdg_conn_watcher(struct rdg_conn *conn)
{
	return list_first_entry_or_null(&conn->watchers.told, struct rdg_peer, in_conn) ?:
	       list_first_entry_or_null(&conn->watchers.untold, struct rdg_peer, in_conn);
}

/* Whether the connection has a reason to dial. */
static inline bool rdg_conn_is_wanted(struct rdg_conn *conn)
{
	return !conn->dead && (conn->engine.tx.count || rdg_conn_watcher(conn) ||
			       rdg_now_ms() < conn->paths.moving_until);
}

static inline void rdg_tally_add(struct rdg_tally *tally)
{
	tally->count++;
	tally->when = get_jiffies_64();
}

#endif /* _RDG_CONN_INTERNAL_H */
