// SPDX-License-Identifier: GPL-2.0
/*
 * Making the probes that proto/failover.c asks for. Only the worker does this.
 *
 * A path has two at most. The older one gets up to four times as long as a dial, so that a
 * slow path is found to work. The younger one is replaced by each new one, so that a
 * path that has healed is found soon.
 *
 * A host that is short of CPU answers late, so its paths look silent and get more probes, which
 * make it later still. To end that, the time spent on probes counts as a debt of their namespace.
 * While that is deep, a path whose probe is still open gets no new one.
 */
#include "internal.h"

/* The debt for each unit of time. It also stands for destroying probes, and answering peers'. */
#define RDG_PROBE_PRICE		8
#define RDG_PROBE_CREDIT_MS	1000
/* One step that blocks for long must not hold probes back for longer still. */
#define RDG_PROBE_MAX_DEBT_MS	4000

/* An update that a race loses only lets one more probe go. */
static void rdg_probes_charge(struct rdg_net *rn, ktime_t began)
{
	ktime_t now = ktime_get(), paid_at = atomic64_read(&rn->probes_paid_at);

	paid_at = max(paid_at, now) + RDG_PROBE_PRICE * (now - began);
	atomic64_set(&rn->probes_paid_at, min(paid_at, ktime_add_ms(now, RDG_PROBE_MAX_DEBT_MS)));
}

/* Whether a path must make do with its open probes. One from before the trouble will not do. */
static bool rdg_probes_suffice(const struct rdg_conn *conn, const struct rdg_probe *probes)
{
	const struct rdg_probe *newest = &probes[!!probes[1].link];
	s64 debt_ms = ktime_ms_delta(atomic64_read(&conn->rn->probes_paid_at), ktime_get());

	return debt_ms > RDG_PROBE_CREDIT_MS && newest->link &&
	       newest->began >= conn->paths.failover.trouble_at;
}

/* The probes of @path, older first. If there is only one, it is the first. */
static struct rdg_probe *rdg_conn_probes(struct rdg_conn *conn, const struct rdg_path *path)
{
	return conn->paths.probes[path - conn->paths.failover.paths];
}

static void rdg_probe_discard(struct rdg_probe *probes, unsigned int i)
{
	struct rdg_link *link = probes[i].link;

	if (!link)
		return;
	if (!rdg_link_has_failed(link))
		rdg_link_fail_locked(link, RDG_CAUSE_REPLACED, 0, 0);
	rdg_link_reap(link);
	probes[i] = probes[1];
	probes[1].link = NULL;
}

static void rdg_probes_discard(struct rdg_probe *probes)
{
	rdg_probe_discard(probes, 1);
	rdg_probe_discard(probes, 0);
	probes[0].elders = 0;
}

static unsigned int rdg_probe_timeout_ms(const struct rdg_probe *probe)
{
	return max_t(u32, rdg_sysctl(connect_timeout_ms) << probe->elders,
		     2 * rdg_path_patience_ms(probe->link->path, 0));
}

/* Until it is sent, its link keeps its own time. */
static u64 rdg_probe_deadline(const struct rdg_probe *probe)
{
	return probe->sent ? probe->sent + rdg_probe_timeout_ms(probe) : U64_MAX;
}

/* While the connection waits for a silent path, its probes are its attempts to connect. */
static void rdg_probe_count_failure(struct rdg_conn *conn, const struct rdg_link *link)
{
	if (link->path != conn->paths.failover.active ||
	    conn->attempt.dial.state != RDG_STATE_BACKOFF)
		return;
	conn->history.totals.attempts++;
	rdg_history_attempt_failed(conn, &link->status.fault);
}

static void rdg_probe_collect(struct rdg_conn *conn, struct rdg_probe *probes, unsigned int i)
{
	struct rdg_dial *dial = &conn->attempt.dial;
	struct rdg_link *link = probes[i].link;
	struct rdg_path *path = link->path;
	u64 now = rdg_now_ms();
	/* A prompt answer, where an earlier probe got none, shows that a cut has healed. */
	bool overtook = i || (probes[i].elders && now - probes[i].began < rdg_sysctl(failover_ms));

	if (!rdg_link_has_failed(link) && link->status.established)
		rdg_link_fail_locked(link, RDG_CAUSE_REJECTED_HERE, RDG_REJECT_MALFORMED, 0);
	if (!rdg_link_has_failed(link) && now >= rdg_probe_deadline(&probes[i]))
		rdg_link_fail_locked(link, RDG_CAUSE_CONNECT_TIMEOUT, 0, 0);
	if (!rdg_link_has_failed(link))
		return;

	if (rdg_failover_probe_ended(path, &link->status.fault, probes[i].began, now, overtook)) {
		/* The dial that may follow must allow for as slow an answer. */
		if (conn->paths.failover.trouble_at)
			dial->handshake_ms = max_t(u64, dial->handshake_ms, now - probes[i].began);
		conn->history.heard_at = get_jiffies_64();
		rdg_probes_discard(probes);
	} else {
		rdg_probe_count_failure(conn, link);
		probes[1].elders = min(probes[0].elders + 1, 2);
		rdg_probe_discard(probes, i);
	}
}

/* A path can have left the list since its probe began, and another have taken its place. */
static bool rdg_probe_is_needed(struct rdg_conn *conn, const struct rdg_link *link)
{
	enum rdg_state state = conn->attempt.dial.state;
	struct rdg_failover *fo = &conn->paths.failover;
	struct rdg_path_name name;

	rdg_route_name(&name, &link->route, link->ops->transport);
	if (conn->dead || state == RDG_STATE_IDLE || !link->path->listed ||
	    memcmp(&name, &link->path->name, sizeof(name)))
		return false;
	return fo->trouble_at || link->path != fo->active;
}

/* Learns from the probes that have ended, and gets rid of them. */
void rdg_conn_collect_probes(struct rdg_conn *conn)
{
	struct rdg_probe *probes;
	struct rdg_path *path;

	lockdep_assert_held(&conn->lock);
	rdg_for_each_path(path, &conn->paths.failover) {
		probes = rdg_conn_probes(conn, path);
		if (probes[0].link && !rdg_probe_is_needed(conn, probes[0].link))
			rdg_probes_discard(probes);
		if (probes[0].link)
			rdg_probe_collect(conn, probes, 0);
		if (probes[1].link)
			rdg_probe_collect(conn, probes, 1);
	}
}

static void rdg_probe_begin(struct rdg_conn *conn, struct rdg_path *path) __must_hold(&conn->lock)
{
	struct rdg_probe *probe, *probes = rdg_conn_probes(conn, path);
	ktime_t began = ktime_get();
	struct rdg_link *link;

	if (path->lingering >= RDG_MAX_LINGERING || rdg_probes_suffice(conn, probes))
		return;
	rdg_probe_discard(probes, 1);
	link = rdg_conn_create_link(conn, path);
	if (!link)
		return;
	probe = &probes[!!probes[0].link];
	*probe = (struct rdg_probe){
		.link = link, .began = rdg_now_ms(), .elders = probes[0].elders
	};
	rdg_count(conn->rn, path_probes);

	spin_unlock_bh(&conn->lock);
	link->ops->resolve(link, rdg_probe_timeout_ms(probe));
	rdg_probes_charge(conn->rn, began);
	spin_lock_bh(&conn->lock);
}

static void rdg_probe_send(struct rdg_conn *conn, struct rdg_probe *probe) __must_hold(&conn->lock)
{
	struct rdg_link *link = probe->link;
	ktime_t began = ktime_get();
	struct rdg_hello hello;

	spin_unlock_bh(&conn->lock);
	rdg_hello_init(&hello, link, RDG_FEATURE_PROBE);
	rdg_probe_offer(&hello);
	link->ops->connect(link, &hello);
	rdg_probes_charge(conn->rn, began);
	spin_lock_bh(&conn->lock);
	probe->sent = rdg_now_ms();
}

/*
 * Takes one probe a step further, or begins one, and drops the lock for that. If there is
 * nothing to do, it returns false, and brings the failover's wake_at up to date.
 */
bool rdg_conn_probe(struct rdg_conn *conn, const struct rdg_failover_facts *facts)
{
	struct rdg_failover *fo = &conn->paths.failover;
	struct rdg_probe *probe;
	struct rdg_path *path;
	unsigned int i;

	lockdep_assert_held(&conn->lock);
	for (i = 0; i < 2 * RDG_MAX_PATHS; i++) {
		probe = &conn->paths.probes[i / 2][i % 2];
		if (probe->link && probe->sent) {
			fo->wake_at = min(fo->wake_at, rdg_probe_deadline(probe));
		} else if (probe->link && probe->link->status.routed) {
			rdg_probe_send(conn, probe);
			return true;
		}
	}

	path = conn->dead ? NULL : rdg_failover_next_probe(fo, facts);
	if (path)
		rdg_probe_begin(conn, path);
	return path;
}

/* Ends the probes whose path has gone. Unlike the rest, this is not only for the worker. */
void rdg_conn_poll_probes(struct rdg_conn *conn)
{
	struct rdg_link *link;
	unsigned int i;

	lockdep_assert_held(&conn->lock);
	for (i = 0; i < 2 * RDG_MAX_PATHS; i++) {
		link = conn->paths.probes[i / 2][i % 2].link;
		if (link && !rdg_link_has_failed(link))
			link->ops->poll(link);
	}
}
