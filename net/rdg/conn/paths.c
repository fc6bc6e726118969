// SPDX-License-Identifier: GPL-2.0
/*
 * Which paths a connection has, and making links on them. Only the worker changes the
 * list, because it uses paths while it has dropped the lock.
 */
#include <linux/jhash.h>

#include "internal.h"

/* The peer may have lacked the memory to note our rails, or have had to evict them. */
#define RDG_RETELL_MS		60000
/* This many connections can probe silent paths at full pace. More have to share it. */
#define RDG_FULL_PACE_CONNS	16
/*
 * Each connection on a fallback adds this much to the time between the probes of all of
 * them. Otherwise their probes could keep a host too busy to answer any, and none would return.
 */
#define RDG_SHARE_MS		60
#define RDG_MAX_SHARE_MS	30000

static atomic_t rdg_nr_in_trouble;
static atomic_t rdg_nr_on_fallback;

void rdg_route_name(struct rdg_path_name *name, const struct rdg_key *route,
		    enum rdg_transport transport)
{
	*name = (struct rdg_path_name){ .transport = transport };
	memcpy(name->local, &route->local, sizeof(name->local));
	memcpy(name->peer, &route->peer, sizeof(name->peer));
}

static void rdg_conn_route(const struct rdg_conn *conn, const struct rdg_path *path,
			   struct rdg_key *route)
{
	*route = conn->key;
	memcpy(&route->local, path->name.local, sizeof(route->local));
	memcpy(&route->peer, path->name.peer, sizeof(route->peer));
}

static bool rdg_conn_allows(const struct rdg_conn *conn, const struct rdg_path *path)
{
	struct rdg_key route;

	if (path->rank && rdg_addr_is_local(conn->key.net, &conn->key.peer, conn->key.scope))
		return false;
	if (path->rank & RDG_RANK_TCP && !READ_ONCE(conn->rn->tcp))
		return false;
	rdg_conn_route(conn, path, &route);
	return !(path->rank & RDG_RANK_STAND_IN) || rdg_rails_allow(&conn->key, &route);
}

/* Names the paths that the connection should have, best first. Returns how many. */
static unsigned int rdg_conn_name_paths(const struct rdg_conn *conn, struct rdg_path_name *names)
{
	const struct rdg_key *key = &conn->key;
	bool tcp = READ_ONCE(conn->rn->tcp);
	unsigned int i, count;

	rdg_route_name(names, key, RDG_TRANSPORT_RDMA);
	if ((!tcp && !rdg_rails_are_set(key->net)) ||
	    rdg_addr_is_local(key->net, &key->peer, key->scope))
		return 1;

	for (i = 1; i < RDG_MAX_RAILS; i++)
		names[i] = names[0];
	count = 1 + rdg_rails_pair(key, names + 1);
	if (!tcp)
		return count;
	for (i = 0; i < count; i++) {
		names[count + i] = names[i];
		names[count + i].transport = RDG_TRANSPORT_TCP;
	}
	return 2 * count;
}

/* The active path may be one that only the peer would have chosen. It stays while allowed. */
static u32 rdg_conn_hash_paths(const struct rdg_conn *conn, const struct rdg_path_name *names,
			       unsigned int count)
{
	return jhash(names, count * sizeof(*names),
		     rdg_conn_allows(conn, conn->paths.failover.active));
}

/* Has the worker list the paths again, if settings or the network have changed them. */
void rdg_conn_check_paths(struct rdg_conn *conn)
{
	struct rdg_path_name names[RDG_MAX_PATHS];

	lockdep_assert_held(&conn->lock);
	if (conn->attempt.dial.state == RDG_STATE_IDLE || conn->paths.outdated ||
	    rdg_conn_hash_paths(conn, names, rdg_conn_name_paths(conn, names)) == conn->paths.hash)
		return;
	conn->paths.outdated = true;
	rdg_conn_kick(conn);
}

/* Lists the paths, and ends a link on one that is no longer allowed. For the worker. */
void rdg_conn_list_paths(struct rdg_conn *conn)
{
	struct rdg_failover *fo = &conn->paths.failover;
	struct rdg_path_name names[RDG_MAX_PATHS];
	unsigned int i, count = rdg_conn_name_paths(conn, names);
	struct rdg_path *path;

	lockdep_assert_held(&conn->lock);
	rdg_for_each_path(path, fo) {
		path->listed = path == fo->active && rdg_conn_allows(conn, path);
		for (i = 0; i < count; i++)
			path->listed |= !memcmp(&path->name, &names[i], sizeof(*names));
	}
	for (i = 0; i < count; i++)
		rdg_failover_add(fo, &names[i]);
	conn->paths.hash = rdg_conn_hash_paths(conn, names, count);
	conn->paths.outdated = false;
	conn->paths.has_choice = rdg_failover_has_choice(fo);
	if (!fo->active->listed)
		rdg_attempt_drop(&conn->attempt, RDG_CAUSE_NOT_ALLOWED, 0);
}

/* Tells the peer our rails on the link, which is up, unless it knows them. */
void rdg_attempt_tell_rails(struct rdg_attempt *attempt)
{
	struct rdg_rails_record *record = &attempt->channel.rails;
	struct rdg_conn *conn = attempt->conn;
	struct rdg_stand_ins own;

	lockdep_assert_held(&conn->lock);
	rdg_rails_own(conn->key.net, &conn->key.local, &own);
	if (!attempt->link->ops->needs_keepalive || (!own.on_rail && !conn->paths.told_rails))
		return;

	BUILD_BUG_ON(sizeof(own.addrs) != sizeof(record->addrs));
	if (record->on_rail == own.on_rail && time_before(jiffies, attempt->retell_at) &&
	    !memcmp(record->addrs, own.addrs, sizeof(own.addrs)))
		return;
	memcpy(record->addrs, own.addrs, sizeof(own.addrs));
	record->count = own.count;
	record->on_rail = own.on_rail;
	attempt->retell_at = jiffies + msecs_to_jiffies(RDG_RETELL_MS);
	attempt->channel.tell_rails = true;
	conn->paths.told_rails = true;
	rdg_conn_pump(conn);
}

/* Whether the link's silence is worth noticing sooner than its transport would. */
bool rdg_attempt_is_guarded(const struct rdg_attempt *attempt)
{
	return attempt->conn->paths.has_choice || attempt->link->backs_off;
}

static u64 rdg_attempt_waiting_since(const struct rdg_attempt *attempt, u64 now)
{
	unsigned long since = attempt->greeted;

	if (!attempt->link || !attempt->link->ops->needs_keepalive || attempt->in_line)
		return 0;
	if (attempt->dial.state == RDG_STATE_UP) {
		if (!rdg_attempt_is_guarded(attempt) ||
		    !time_after(attempt->probed, attempt->heard))
			return 0;
		since = attempt->probed;
	}
	return now - jiffies_to_msecs(jiffies - since);
}

/* Gathers the facts about paths, and has them reviewed. For the worker. */
void rdg_conn_review_paths(struct rdg_conn *conn, struct rdg_failover_facts *facts)
{
	u32 failover_ms = rdg_sysctl(failover_ms), retry_ms = rdg_sysctl(reconnect_max_ms);
	u64 crowd_ms = (u64)min(failover_ms, retry_ms) * atomic_read(&rdg_nr_in_trouble) /
		       RDG_FULL_PACE_CONNS;
	struct rdg_failover *fo = &conn->paths.failover;
	struct rdg_attempt *attempt = &conn->attempt;
	bool on_fallback = attempt->dial.state == RDG_STATE_UP && fo->active->rank;
	bool was_in_trouble = fo->trouble_at;
	u64 now = rdg_now_ms();

	lockdep_assert_held(&conn->lock);
	if (conn->paths.on_fallback != on_fallback)
		atomic_add(on_fallback ? 1 : -1, &rdg_nr_on_fallback);
	conn->paths.on_fallback = on_fallback;

	*facts = (struct rdg_failover_facts){
		.now = now,
		.waiting_since = rdg_attempt_waiting_since(attempt, now),
		.failover_ms = failover_ms,
		.pace_ms = min_t(u64, max_t(u64, failover_ms, crowd_ms), retry_ms),
		.retry_ms = retry_ms,
		.crowd_ms = min_t(u64, crowd_ms, RDG_MAX_SHARE_MS),
		.share_ms = min(atomic_read(&rdg_nr_on_fallback) * RDG_SHARE_MS, RDG_MAX_SHARE_MS),
		.state = attempt->dial.state,
		.wanted = rdg_conn_is_wanted(conn),
		.backs_off = attempt->link && attempt->link->backs_off,
	};
	rdg_failover_review(fo, facts);
	if (was_in_trouble != !!fo->trouble_at)
		atomic_add(was_in_trouble ? -1 : 1, &rdg_nr_in_trouble);
}

/* Makes a link to dial with on @path, or returns NULL. This drops the lock. */
struct rdg_link *rdg_conn_create_link(struct rdg_conn *conn, struct rdg_path *path)
	__must_hold(&conn->lock)
{
	struct rdg_link *link;
	struct rdg_key route;

	rdg_conn_route(conn, path, &route);
	spin_unlock_bh(&conn->lock);
	link = rdg_link_create(&route, path->name.transport);
	spin_lock_bh(&conn->lock);
	if (link) {
		rdg_attempt_adopt(&conn->attempt, link);
		link->path = path;
	}
	return link;
}

/*
 * What this host can do on @link, and for a dial on another rail, whom it is for. Called
 * without the lock; may sleep.
 */
void rdg_hello_init(struct rdg_hello *hello, struct rdg_link *link, u32 features)
{
	*hello = (struct rdg_hello){
		.version_min = RDG_PROTOCOL_MIN,
		.version_max = RDG_PROTOCOL_MAX,
		.lane = link->route.lane,
		.features = RDG_FEATURES | features,
		.frame_size = rdg_sysctl(frame_size),
		.depth = rdg_sysctl(ring_depth),
		.instance = rdg_instance,
	};
	link->ops->limit(link, hello);
	if (!rdg_link_is_dialled(link) || !(link->path->rank & RDG_RANK_STAND_IN))
		return;
	hello->features |= RDG_FEATURE_STAND_IN;
	hello->from_token = rdg_addr_token(&link->owner->conn->key.local);
	hello->to_token = rdg_addr_token(&link->owner->conn->key.peer);
}
