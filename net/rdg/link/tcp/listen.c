// SPDX-License-Identifier: GPL-2.0
/*
 * A namespace's TCP port, and the connections to it that are not links.
 *
 * Anybody can connect, so until its hello has come a connection is a stranger: it has a
 * small buffer, a deadline and no thread. At a cap it is an old stranger that goes, never
 * the newcomer. A peer sends its hello straight after connecting, so a flood cannot keep
 * it out.
 *
 * One worker does everything for a listener. It hears of its sockets through their wait
 * queues, which unlike callbacks are not inherited by the sockets that TCP accepts.
 */
#include <linux/siphash.h>

#include "params.h"
#include "sk.h"
#include "sysctl.h"

/* In connect timeouts. By default that is time for a hello that is lost three times over. */
#define RDG_STRANGER_TIMEOUTS	4
/* An honest host can have a dial and a probe out in each of 256 lanes. */
#define RDG_STRANGERS_PER_SOURCE 512
#define RDG_STRANGERS_MAX	2048
/* Connections that TCP may hold for the worker, in each family. */
#define RDG_BACKLOG		1024
/* How many of them the worker takes before it looks at its strangers again. */
#define RDG_ACCEPT_BATCH	64
/* Nothing tells when an accept that failed for want of memory would succeed. */
#define RDG_ACCEPT_RETRY_MS	20
#define RDG_NR_CROWDS		256

/**
 * struct rdg_tcp_watch - a socket that wakes a listener's worker
 * @sock: the socket
 * @listener: whose worker
 * @wait: in the socket's wait queue
 * @has_news: 1 if the socket has stirred since the worker last looked
 */
struct rdg_tcp_watch {
	struct socket *sock;
	struct rdg_tcp_listener *listener;
	struct wait_queue_entry wait;
	atomic_t has_news;
};

/**
 * struct rdg_stranger - a connection that has yet to send its hello, or has been rejected
 * @node: in &rdg_tcp_listener.strangers, or before that in &rdg_tcp_listener.refused
 * @watch: its socket
 * @route: the socket's addresses
 * @deadline: when it is closed, in jiffies
 * @crowd: its entry in &rdg_tcp_listener.crowds
 * @refused: it has been sent a rejection. A reset could overtake that or end its
 *	resending, so the dialler gets time to close first.
 * @stream: its hello, as far as that has come
 * @greeting: the bytes of the hello
 */
struct rdg_stranger {
	struct list_head node;
	struct rdg_tcp_watch watch;
	struct rdg_key route;
	unsigned long deadline;
	u8 crowd;
	bool refused;
	struct rdg_stream stream;
	struct rdg_tcp_greeting greeting;
};

/**
 * struct rdg_tcp_listener - the port of one namespace
 * @rn: the namespace
 * @ports: the sockets that listen, for IPv4 and IPv6; the second may be missing
 * @work: the worker, which alone uses the next three
 * @strangers: oldest first
 * @nr_strangers: how many
 * @crowds: how many come from each IPv4 address or IPv6 /64, by a hash of it
 * @key: for that hash
 * @refused: rejected connections for the worker to take in; under rdg_tcp_listeners_lock
 * @closing: the worker must do nothing more
 */
struct rdg_tcp_listener {
	struct rdg_net *rn;
	struct rdg_tcp_watch ports[2];
	struct delayed_work work;
	struct list_head strangers;
	unsigned int nr_strangers;
	u16 crowds[RDG_NR_CROWDS];
	siphash_key_t key;
	struct list_head refused;
	bool closing;
};

/* Guards every &rdg_net.tcp_listener. Only a workqueue's lock is taken inside it. */
static DEFINE_SPINLOCK(rdg_tcp_listeners_lock);

static int rdg_tcp_watch_wake(struct wait_queue_entry *wait, unsigned int mode, int sync, void *key)
{
	struct rdg_tcp_watch *watch = container_of(wait, struct rdg_tcp_watch, wait);

	if (!atomic_xchg(&watch->has_news, 1))
		mod_delayed_work(rdg_tcp_listen_wq, &watch->listener->work, 0);
	return 0;
}

/* The socket may have stirred already, so the caller must see that the worker looks at it. */
static void rdg_tcp_watch_begin(struct rdg_tcp_watch *watch, struct rdg_tcp_listener *listener)
{
	watch->listener = listener;
	atomic_set(&watch->has_news, 1);
	init_waitqueue_func_entry(&watch->wait, rdg_tcp_watch_wake);
	add_wait_queue(sk_sleep(watch->sock->sk), &watch->wait);
}

static void rdg_tcp_watch_end(struct rdg_tcp_watch *watch)
{
	remove_wait_queue(sk_sleep(watch->sock->sk), &watch->wait);
}

static bool rdg_tcp_watch_take_news(struct rdg_tcp_watch *watch)
{
	return atomic_read(&watch->has_news) && atomic_xchg(&watch->has_news, 0);
}

static bool rdg_tcp_read_route(struct socket *sock, struct rdg_key *route)
{
	struct rdg_endpoint local, peer;
	union rdg_sockaddr name;
	u32 peer_scope;

	if (rdg_addr_parse(&name, kernel_getsockname(sock, &name.sa), &local, &route->scope) < 0 ||
	    rdg_addr_parse(&name, kernel_getpeername(sock, &name.sa), &peer, &peer_scope) < 0)
		return false;
	route->net = sock_net(sock->sk);
	route->local = local.addr;
	route->peer = peer.addr;
	return true;
}

/* Takes over a socket. Returns NULL, having closed it, if it is reset or memory is short. */
static struct rdg_stranger *rdg_stranger_create(struct socket *sock)
{
	struct rdg_stranger *stranger = kzalloc(sizeof(*stranger), GFP_KERNEL);

	if (!stranger || !rdg_tcp_read_route(sock, &stranger->route)) {
		kfree(stranger);
		rdg_tcp_close(sock);
		return NULL;
	}
	stranger->watch.sock = sock;
	rdg_tcp_expect_hello(&stranger->stream, &stranger->greeting);
	return stranger;
}

/* Frees a stranger that is on the listener's list, and returns its socket. */
static struct socket *rdg_stranger_release(struct rdg_stranger *stranger)
{
	struct rdg_tcp_listener *listener = stranger->watch.listener;
	struct socket *sock = stranger->watch.sock;

	rdg_tcp_watch_end(&stranger->watch);
	list_del(&stranger->node);
	listener->nr_strangers--;
	listener->crowds[stranger->crowd]--;
	kfree(stranger);
	return sock;
}

static void rdg_stranger_expel(struct rdg_stranger *stranger)
{
	if (!stranger->refused)
		rdg_count(stranger->watch.listener->rn, tcp_strangers);
	rdg_tcp_close(rdg_stranger_release(stranger));
}

/*
 * Sends a rejection and takes over the socket, which nothing may be watching. The listener
 * keeps it until the dialler has closed. Process context; it does not wait for the network.
 */
void rdg_tcp_refuse(struct socket *sock, const struct rdg_hello *refusal)
{
	struct rdg_net *rn = rdg_net(sock_net(sock->sk));
	struct rdg_tcp_listener *listener;
	struct rdg_stranger *stranger;

	lock_sock(sock->sk);
	rdg_tcp_write_hello(sock->sk, refusal);
	release_sock(sock->sk);
	stranger = rdg_stranger_create(sock);
	if (!stranger)
		return;
	stranger->refused = true;

	spin_lock(&rdg_tcp_listeners_lock);
	listener = rn->tcp_listener;
	if (listener) {
		list_add_tail(&stranger->node, &listener->refused);
		mod_delayed_work(rdg_tcp_listen_wq, &listener->work, 0);
	}
	spin_unlock(&rdg_tcp_listeners_lock);
	if (!listener) {
		kfree(stranger);
		rdg_tcp_close(sock);
	}
}

/* Makes a link of a stranger that has sent a hello, and offers it to its connection. */
static void rdg_stranger_offer(struct rdg_stranger *stranger, const struct rdg_hello *request)
{
	struct rdg_tcp *tcp = rdg_tcp_alloc(RDG_ROLE_ACCEPTOR);
	struct rdg_net *rn = stranger->watch.listener->rn;
	struct rdg_key route = stranger->route;
	struct socket *sock = rdg_stranger_release(stranger);
	struct rdg_hello refusal = {
		.version_min = RDG_PROTOCOL_MIN,
		.version_max = RDG_PROTOCOL_MAX,
		.reject = RDG_REJECT_RESOURCES,
	};

	if (tcp) {
		tcp->sock = sock;
		tcp->link.route = route;
		tcp->link.status.peer = *request;
		if (rdg_link_offer(&tcp->link, &refusal))
			return;
		kfree(tcp);
	} else {
		rdg_count(rn, requests_rejected);
	}
	rdg_tcp_refuse(sock, &refusal);
}

/* Reads what has come of the hello, and nothing that follows it. */
static void rdg_stranger_read(struct rdg_stranger *stranger)
{
	struct msghdr msg = {};
	struct kvec vec;
	int len;

	while ((vec.iov_len = rdg_stream_room(&stranger->stream, &vec.iov_base))) {
		len = kernel_recvmsg(stranger->watch.sock, &msg, &vec, 1, vec.iov_len,
				     MSG_DONTWAIT);
		if (len <= 0)
			break;
		rdg_stream_advance(&stranger->stream, len);
	}
}

/* Acts on a stranger's news. Returns false if it is a stranger no more, and has been freed. */
static bool rdg_stranger_serve(struct rdg_stranger *stranger)
{
	const struct rdg_stream *stream = &stranger->stream;
	struct rdg_hello request;
	bool is_open;

	if (!rdg_tcp_watch_take_news(&stranger->watch))
		return true;
	if (!stranger->refused)
		rdg_stranger_read(stranger);
	is_open = READ_ONCE(stranger->watch.sock->sk->sk_state) == TCP_ESTABLISHED;
	if (is_open && stream->state < RDG_STREAM_WHOLE)
		return true;

	if (stream->state == RDG_STREAM_BROKEN ||
	    (stream->state == RDG_STREAM_WHOLE &&
	     !rdg_hello_decode(&request, stranger->greeting.bytes, stream->len)))
		rdg_stranger_expel(stranger);
	else if (is_open)
		rdg_stranger_offer(stranger, &request);
	else	/* A request that its dialler has given up must not replace a link. */
		rdg_tcp_close(rdg_stranger_release(stranger));
	return false;
}

/*
 * Who must go to make room for a stranger from @source, or NULL: the oldest from that
 * address, or at the total cap the oldest of the largest crowd. One IPv6 host can use all
 * of a /64, but so can a whole cluster, which is why a crowd has no cap of its own.
 */
static struct rdg_stranger *rdg_listener_find_victim(struct rdg_tcp_listener *listener,
						     const struct in6_addr *source)
{
	struct rdg_stranger *stranger, *oldest_alike = NULL, *most_crowded = NULL;
	unsigned int alike = 0;

	if (listener->nr_strangers < RDG_STRANGERS_PER_SOURCE)
		return NULL;
	list_for_each_entry(stranger, &listener->strangers, node) {
		if (ipv6_addr_equal(&stranger->route.peer, source) && !alike++)
			oldest_alike = stranger;
		if (!most_crowded ||
		    listener->crowds[stranger->crowd] > listener->crowds[most_crowded->crowd])
			most_crowded = stranger;
	}
	if (alike >= RDG_STRANGERS_PER_SOURCE)
		return oldest_alike;
	return listener->nr_strangers >= RDG_STRANGERS_MAX ? most_crowded : NULL;
}

static void rdg_listener_admit(struct rdg_tcp_listener *listener, struct rdg_stranger *stranger)
{
	const struct in6_addr *source = &stranger->route.peer;
	struct rdg_stranger *victim = rdg_listener_find_victim(listener, source);
	const u32 *words = (__force const u32 *)source->s6_addr32;
	u32 v4 = rdg_addr_family(source) == AF_INET ? words[3] : 0;

	/* Its hello may have come since the worker last looked. */
	if (victim && rdg_stranger_serve(victim))
		rdg_stranger_expel(victim);

	stranger->crowd = siphash_3u32(words[0], words[1], v4, &listener->key) % RDG_NR_CROWDS;
	stranger->deadline = jiffies +
			     RDG_STRANGER_TIMEOUTS * rdg_sysctl_jiffies(connect_timeout_ms);
	listener->crowds[stranger->crowd]++;
	listener->nr_strangers++;
	list_add_tail(&stranger->node, &listener->strangers);
	rdg_tcp_watch_begin(&stranger->watch, listener);
	rdg_stranger_serve(stranger);
}

static void rdg_listener_admit_refused(struct rdg_tcp_listener *listener)
{
	struct rdg_stranger *stranger, *next;
	LIST_HEAD(refused);

	spin_lock(&rdg_tcp_listeners_lock);
	list_splice_init(&listener->refused, &refused);
	spin_unlock(&rdg_tcp_listeners_lock);
	list_for_each_entry_safe(stranger, next, &refused, node) {
		rdg_listener_admit(listener, stranger);
		cond_resched();
	}
}

/* Takes some connections off a port's queue. Returns in how many jiffies to come back. */
static unsigned long rdg_listener_accept(struct rdg_tcp_watch *port)
{
	struct rdg_stranger *stranger;
	struct socket *sock;
	unsigned int i;
	int err = 0;

	if (!rdg_tcp_watch_take_news(port))
		return MAX_JIFFY_OFFSET;
	for (i = 0; i < RDG_ACCEPT_BATCH; i++) {
		err = kernel_accept(port->sock, &sock, O_NONBLOCK);
		if (err)
			break;
		sock_set_rcvbuf(sock->sk, RDG_TCP_HELLO_RCVBUF / 2);
		stranger = rdg_stranger_create(sock);
		if (stranger)
			rdg_listener_admit(port->listener, stranger);
		cond_resched();
	}
	/* With EINVAL the socket has been made to stop listening, as "ss --kill" can. */
	if (err == -EAGAIN || err == -EINVAL)
		return MAX_JIFFY_OFFSET;
	atomic_set(&port->has_news, 1);
	return err ? msecs_to_jiffies(RDG_ACCEPT_RETRY_MS) : 0;
}

static void rdg_listener_work(struct work_struct *work)
{
	struct rdg_tcp_listener *listener = container_of(work, struct rdg_tcp_listener, work.work);
	unsigned long delay = MAX_JIFFY_OFFSET;
	struct rdg_stranger *stranger, *next;
	unsigned int i;

	if (READ_ONCE(listener->closing))
		return;
	for (i = 0; i < ARRAY_SIZE(listener->ports); i++)
		delay = min(delay, rdg_listener_accept(&listener->ports[i]));
	rdg_listener_admit_refused(listener);

	list_for_each_entry_safe(stranger, next, &listener->strangers, node) {
		long left = stranger->deadline - jiffies;

		if (!rdg_stranger_serve(stranger)) {
			cond_resched();
		} else if (left > 0) {
			delay = min_t(unsigned long, delay, left);
		} else {
			rdg_stranger_expel(stranger);
			cond_resched();
		}
	}
	/* If news has queued the work meanwhile, this leaves it so. */
	if (delay != MAX_JIFFY_OFFSET)
		queue_delayed_work(rdg_tcp_listen_wq, &listener->work, delay);
}

static int rdg_tcp_open_port(struct net *net, int family, struct socket **port)
{
	struct rdg_endpoint any = { .port = rdg_tcp_port };
	union rdg_sockaddr name;
	struct socket *sock;
	int err, len = rdg_addr_build(&name, family, &any, 0);

	err = rdg_tcp_socket(net, family, &sock);
	if (err)
		return err;
	/* Links that an earlier listener accepted may still have the port. */
	sock_set_reuseaddr(sock->sk);
	/*
	 * Accepted sockets start with this buffer. It is not locked here, because TCP would
	 * then agree on a window scale that is too small for a link.
	 */
	WRITE_ONCE(sock->sk->sk_rcvbuf, RDG_TCP_HELLO_RCVBUF);
	if (family == AF_INET6)
		err = rdg_tcp_set_option(sock, SOL_IPV6, IPV6_V6ONLY, 1);
	err = err ?: kernel_bind(sock, (struct sockaddr_unsized *)&name, len) ?:
	      kernel_listen(sock, RDG_BACKLOG);
	if (err)
		sock_release(sock);
	else
		*port = sock;
	return err;
}

static void rdg_listener_free(struct rdg_tcp_listener *listener)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(listener->ports); i++)
		if (listener->ports[i].sock)
			sock_release(listener->ports[i].sock);
	kfree(listener);
}

/**
 * rdg_tcp_listen() - take requests on tcp_port, at all addresses of a namespace
 * @net: a namespace that is not listening
 *
 * Context: Process context; may sleep. The caller serialises this with rdg_tcp_unlisten().
 * Return: 0, or a negative errno with nothing left to undo: -EADDRINUSE if the port is
 *	taken in either family, or -EINVAL if it is 0.
 */
int rdg_tcp_listen(struct net *net)
{
	struct rdg_tcp_listener *listener;
	unsigned int i;
	int err;

	if (!rdg_tcp_port)
		return -EINVAL;
	listener = kzalloc(sizeof(*listener), GFP_KERNEL);
	if (!listener)
		return -ENOMEM;
	listener->rn = rdg_net(net);
	INIT_DELAYED_WORK(&listener->work, rdg_listener_work);
	INIT_LIST_HEAD(&listener->strangers);
	INIT_LIST_HEAD(&listener->refused);
	get_random_bytes(&listener->key, sizeof(listener->key));

	err = rdg_tcp_open_port(net, AF_INET, &listener->ports[0].sock);
	if (!err && IS_ENABLED(CONFIG_IPV6) && ipv6_mod_enabled())
		err = rdg_tcp_open_port(net, AF_INET6, &listener->ports[1].sock);
	if (err) {
		rdg_listener_free(listener);
		return err;
	}

	spin_lock(&rdg_tcp_listeners_lock);
	listener->rn->tcp_listener = listener;
	spin_unlock(&rdg_tcp_listeners_lock);
	for (i = 0; i < ARRAY_SIZE(listener->ports); i++)
		if (listener->ports[i].sock)
			rdg_tcp_watch_begin(&listener->ports[i], listener);
	queue_delayed_work(rdg_tcp_listen_wq, &listener->work, 0);
	return 0;
}

/**
 * rdg_tcp_unlisten() - undo rdg_tcp_listen(), and close the strangers
 * @net: the namespace, which may be dying
 *
 * When this returns, no request of the namespace is being offered or will be. Links that
 * have an owner are not affected.
 *
 * Context: Process context; may sleep. The caller must hold no lock that
 *	rdg_link_offer() takes.
 */
void rdg_tcp_unlisten(struct net *net)
{
	struct rdg_tcp_listener *listener = rdg_net(net)->tcp_listener;
	struct rdg_stranger *stranger, *next;
	unsigned int i;

	spin_lock(&rdg_tcp_listeners_lock);
	listener->rn->tcp_listener = NULL;
	spin_unlock(&rdg_tcp_listeners_lock);
	/* Its sockets can still queue the worker, but from now on it does nothing. */
	WRITE_ONCE(listener->closing, true);
	cancel_delayed_work_sync(&listener->work);

	for (i = 0; i < ARRAY_SIZE(listener->ports); i++)
		if (listener->ports[i].sock)
			rdg_tcp_watch_end(&listener->ports[i]);
	list_for_each_entry_safe(stranger, next, &listener->strangers, node) {
		rdg_tcp_close(rdg_stranger_release(stranger));
		cond_resched();
	}
	list_for_each_entry_safe(stranger, next, &listener->refused, node) {
		rdg_tcp_close(stranger->watch.sock);
		kfree(stranger);
	}
	cancel_delayed_work_sync(&listener->work);
	rdg_listener_free(listener);
}
