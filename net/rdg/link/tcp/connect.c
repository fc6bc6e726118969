// SPDX-License-Identifier: GPL-2.0
/* Making and ending a TCP link, and watching its path. */
#include <linux/hash.h>
#include <linux/inetdevice.h>
#include <net/addrconf.h>
#include <net/inet_ecn.h>
#include <net/ip6_route.h>
#include <net/route.h>

#include "lanes.h"
#include "params.h"
#include "sk.h"
#include "sysctl.h"

/* Bounds on the bytes that a socket holds each way. TCP gets as much again for overhead. */
#define RDG_TCP_WINDOW_MIN	SZ_64K
#define RDG_TCP_WINDOW_MAX	SZ_4M
/* However many dials wait for a neighbour, it is asked for at most this often. */
#define RDG_TCP_SOLICIT_MS	100
#define RDG_TCP_SOLICIT_BITS	8

struct workqueue_struct *rdg_tcp_wq;
/* Strangers can keep this one busy, so it has no priority over programs. */
struct workqueue_struct *rdg_tcp_listen_wq;

/* Makes a socket that sends each write at once. So do those that it accepts. */
int rdg_tcp_socket(struct net *net, int family, struct socket **sock)
{
	int err = sock_create_kern(net, family, SOCK_STREAM, IPPROTO_TCP, sock);

	if (!err)
		tcp_sock_set_nodelay((*sock)->sk);
	return err;
}

/* Resets the connection, if there is one, and frees the socket. It does not wait. */
void rdg_tcp_close(struct socket *sock)
{
	sock_no_linger(sock->sk);
	sock_release(sock);
}

static enum rdg_cause rdg_tcp_cause(int err, bool established)
{
	switch (err) {
	case -ECONNRESET:
	case -EPIPE:
		return established ? RDG_CAUSE_DISCONNECTED : RDG_CAUSE_CONNECT_RESET;
	case -ECONNREFUSED:
		return established ? RDG_CAUSE_TCP_ERROR : RDG_CAUSE_NO_LISTENER;
	case -ETIMEDOUT:
		return established ? RDG_CAUSE_TCP_ERROR : RDG_CAUSE_CONNECT_TIMEOUT;
	case -ENETUNREACH:
	case -EHOSTUNREACH:
	case -EHOSTDOWN:
		return RDG_CAUSE_NO_ROUTE;
	case -ENOMEM:
	case -ENOBUFS:
		return RDG_CAUSE_LOCAL_ERROR;
	default:
		return RDG_CAUSE_TCP_ERROR;
	}
}

/* Fails the link for a negative errno of its socket. Takes the link's lock. */
void rdg_tcp_fail(struct rdg_tcp *tcp, int err)
{
	struct rdg_link *link = &tcp->link;
	enum rdg_cause cause;
	bool has_errno;

	spin_lock_bh(link->lock);
	cause = rdg_tcp_cause(err, link->status.established);
	has_errno = cause == RDG_CAUSE_NO_ROUTE || cause == RDG_CAUSE_LOCAL_ERROR ||
		    cause == RDG_CAUSE_TCP_ERROR;
	rdg_link_fail_locked(link, cause, has_errno ? -err : 0, 0);
	spin_unlock_bh(link->lock);
}

static struct rdg_diagnosis rdg_tcp_diagnose(const struct rdg_link *link)
{
	const struct rdg_fault *fault = &link->status.fault;
	struct rdg_diagnosis diagnosis = {};

	if (fault->cause == RDG_CAUSE_TCP_ERROR)
		diagnosis.words = fault->detail == ETIMEDOUT ? "TCP gave up resending" :
							       "its TCP socket failed";
	else if (fault->cause == RDG_CAUSE_NO_ROUTE)
		diagnosis.words = "there is no route to the peer";
	else if (fault->cause == RDG_CAUSE_PORT_DOWN)
		diagnosis.words = "this host's interface went down";
	return diagnosis;
}

/* Returns a reference to the route that the link's socket takes, or an error pointer. */
static struct dst_entry *rdg_tcp_route(const struct rdg_key *route)
{
	struct flowi6 flow = {
		.flowi6_oif = route->scope,
		.flowi6_proto = IPPROTO_TCP,
		.daddr = route->peer,
		.saddr = route->local,
	};
	struct dst_entry *dst;
	int err;

	if (rdg_addr_family(&route->peer) == AF_INET) {
		struct flowi4 flow4 = {
			.flowi4_proto = IPPROTO_TCP,
			.daddr = route->peer.s6_addr32[3],
			.saddr = route->local.s6_addr32[3],
		};
		struct rtable *table = ip_route_output_key(route->net, &flow4);

		return IS_ERR(table) ? ERR_CAST(table) : &table->dst;
	}
	if (!IS_ENABLED(CONFIG_IPV6))
		return ERR_PTR(-EAFNOSUPPORT);
	dst = ip6_route_output(route->net, NULL, &flow);
	err = dst->error;
	if (!err)
		return dst;
	dst_release(dst);
	return ERR_PTR(err);
}

static bool rdg_tcp_is_down(const struct net_device *dev)
{
	return dev && !(netif_running(dev) && netif_carrier_ok(dev));
}

/* The interface that has the local address, or NULL. The caller is an RCU reader. */
static struct net_device *rdg_tcp_interface(const struct rdg_key *route)
{
	if (route->scope)
		return dev_get_by_index_rcu(route->net, route->scope);
	if (rdg_addr_family(&route->local) == AF_INET)
		return __ip_dev_find(route->net, route->local.s6_addr32[3], false);
	return IS_ENABLED(CONFIG_IPV6) ? ipv6_dev_find(route->net, &route->local, NULL) : NULL;
}

/* Why this host's end of a route cannot be used. The caller is an RCU reader. */
static struct rdg_fault rdg_tcp_route_fault(const struct rdg_key *route)
{
	struct dst_entry *dst;
	bool down;

	if (!rdg_addr_is_local(route->net, &route->local, route->scope))
		return (struct rdg_fault){ RDG_CAUSE_ADDRESS_MOVED };
	if (rdg_tcp_is_down(rdg_tcp_interface(route)))
		return (struct rdg_fault){ RDG_CAUSE_PORT_DOWN };

	dst = rdg_tcp_route(route);
	if (IS_ERR(dst))
		return (struct rdg_fault){ RDG_CAUSE_NO_ROUTE, -PTR_ERR(dst) };
	down = rdg_tcp_is_down(READ_ONCE(dst->dev));
	dst_release(dst);
	return (struct rdg_fault){ down ? RDG_CAUSE_PORT_DOWN : RDG_CAUSE_NONE };
}

/* A namespace that is dying loses its interfaces and routes first, so they are left alone. */
static void rdg_tcp_poll(struct rdg_link *link)
{
	struct rdg_fault fault = { RDG_CAUSE_SHUTDOWN };
	struct net *net = maybe_get_net(link->route.net);

	lockdep_assert_held(link->lock);
	if (net) {
		rcu_read_lock();
		fault = rdg_tcp_route_fault(&link->route);
		rcu_read_unlock();
		put_net(net);
	}
	if (fault.cause)
		rdg_link_fail_locked(link, fault.cause, fault.detail, 0);
	else
		rdg_tcp_rx_poll(to_tcp(link));
}

/* There is nothing to wait for, because TCP finds the next hop as it connects. */
static void rdg_tcp_resolve(struct rdg_link *link, unsigned int timeout_ms)
{
	spin_lock_bh(link->lock);
	rdg_tcp_poll(link);
	if (!rdg_link_has_failed(link)) {
		link->status.routed = true;
		link->events->progress(link);
	}
	spin_unlock_bh(link->lock);
}

/*
 * The stack asks for a missing neighbour once a second, and after a long cut every dial
 * would wait for that. So a dial repeats the question.
 */
static void rdg_tcp_solicit(const struct rdg_key *route)
{
	static unsigned long asked_at[1 << RDG_TCP_SOLICIT_BITS];
	const __be32 *peer = route->peer.s6_addr32;
	struct dst_entry *dst = rdg_tcp_route(route);
	struct neighbour *hop;
	unsigned long *asked;

	if (IS_ERR(dst))
		return;
	hop = dst_neigh_lookup(dst, rdg_addr_family(&route->peer) == AF_INET ? peer + 3 : peer);
	dst_release(dst);
	if (!hop)
		return;

	asked = &asked_at[hash_ptr(hop, RDG_TCP_SOLICIT_BITS)];
	if (READ_ONCE(hop->nud_state) == NUD_INCOMPLETE && hop->ops->solicit &&
	    jiffies - READ_ONCE(*asked) >= msecs_to_jiffies(RDG_TCP_SOLICIT_MS)) {
		WRITE_ONCE(*asked, jiffies);
		local_bh_disable();
		hop->ops->solicit(hop, NULL);
		local_bh_enable();
	}
	neigh_release(hop);
}

/* TCP follows the path's MTU by itself, and takes frames of any size. */
static void rdg_tcp_limit(struct rdg_link *link, struct rdg_hello *hello)
{
	hello->mtu = 0;
}

/* What arrived before the connection ended is read first, since it may say why. */
static void rdg_tcp_work(struct work_struct *work)
{
	struct rdg_tcp *tcp = container_of(work, struct rdg_tcp, work);
	struct sock *sk = tcp->sock->sk;
	int err = 0;

	lock_sock(sk);
	/* Draining takes the callbacks away before it waits for this work. */
	if (!sk->sk_user_data || sk->sk_state == TCP_SYN_SENT)
		goto release;

	rdg_tcp_data_ready(sk);
	if (sk->sk_err || sk->sk_state != TCP_ESTABLISHED) {
		err = -sk->sk_err ?: -EPIPE;
	} else if (tcp->owes_offer) {
		tcp->owes_offer = false;
		err = rdg_tcp_write_hello(sk, &tcp->offer);
	}
	if (err)
		rdg_tcp_fail(tcp, err);
release:
	release_sock(sk);
}

/* This also hears of errors, which the stack may report without the socket's lock. */
static void rdg_tcp_state_change(struct sock *sk)
{
	struct rdg_tcp *tcp;

	read_lock_bh(&sk->sk_callback_lock);
	tcp = sk->sk_user_data;
	if (tcp)
		queue_work(rdg_tcp_wq, &tcp->work);
	read_unlock_bh(&sk->sk_callback_lock);
}

/* The socket cannot be read under the link's lock, so this takes a worker. */
static void rdg_tcp_resume(struct rdg_link *link)
{
	lockdep_assert_held(link->lock);
	if (!rdg_link_has_failed(link))
		queue_work(rdg_tcp_wq, &to_tcp(link)->work);
}

/* Both locks are taken to change the callbacks, so either is enough to use sk_user_data. */
static void rdg_tcp_hook(struct rdg_tcp *tcp)
{
	struct sock *sk = tcp->sock->sk;

	lock_sock(sk);
	write_lock_bh(&sk->sk_callback_lock);
	tcp->saved.data_ready = sk->sk_data_ready;
	tcp->saved.write_space = sk->sk_write_space;
	tcp->saved.state_change = sk->sk_state_change;
	tcp->saved.error_report = sk->sk_error_report;
	sk->sk_user_data = tcp;
	WRITE_ONCE(sk->sk_data_ready, rdg_tcp_data_ready);
	WRITE_ONCE(sk->sk_write_space, rdg_tcp_write_space);
	WRITE_ONCE(sk->sk_state_change, rdg_tcp_state_change);
	WRITE_ONCE(sk->sk_error_report, rdg_tcp_state_change);
	write_unlock_bh(&sk->sk_callback_lock);
	release_sock(sk);
}

static void rdg_tcp_unhook(struct rdg_tcp *tcp)
{
	struct sock *sk = tcp->sock->sk;

	lock_sock(sk);
	write_lock_bh(&sk->sk_callback_lock);
	if (sk->sk_user_data) {
		WRITE_ONCE(sk->sk_data_ready, tcp->saved.data_ready);
		WRITE_ONCE(sk->sk_write_space, tcp->saved.write_space);
		WRITE_ONCE(sk->sk_state_change, tcp->saved.state_change);
		WRITE_ONCE(sk->sk_error_report, tcp->saved.error_report);
		sk->sk_user_data = NULL;
	}
	write_unlock_bh(&sk->sk_callback_lock);
	release_sock(sk);
}

static int rdg_tcp_set_class(struct rdg_tcp *tcp)
{
	u8 lane = tcp->link.route.lane;
	int tos = rdg_lane_tos(lane);

	if (tos < 0)
		tos = lane & ~INET_ECN_MASK;
	if (tcp->sock->sk->sk_family == AF_INET)
		return rdg_tcp_set_option(tcp->sock, SOL_IP, IP_TOS, tos);
	return rdg_tcp_set_option(tcp->sock, SOL_IPV6, IPV6_TCLASS, tos);
}

/*
 * Fixes the socket's buffers at what the credits allow to be on its way. Of that, TCP may
 * hold only send_depth frames unsent, so that a long datagram delays others no more than
 * on a queue pair.
 */
static int rdg_tcp_set_buffers(struct socket *sock, const struct rdg_hello *hello)
{
	u32 window = clamp_t(u32, hello->depth * hello->frame_size, RDG_TCP_WINDOW_MIN,
			     RDG_TCP_WINDOW_MAX);
	struct sock *sk = sock->sk;

	sock_set_rcvbuf(sk, window);
	lock_sock(sk);
	sk->sk_userlocks |= SOCK_SNDBUF_LOCK;
	WRITE_ONCE(sk->sk_sndbuf, 2 * window);
	release_sock(sk);
	/* An accepted socket's window is still clamped to the buffer that it began with. */
	return rdg_tcp_set_option(sock, SOL_TCP, TCP_WINDOW_CLAMP, 2 * window) ?:
	       rdg_tcp_set_option(sock, SOL_TCP, TCP_NOTSENT_LOWAT,
				  rdg_sysctl(send_depth) * hello->frame_size);
}

/* Makes a link that has a socket ready for the frames that @hello allows. */
static int rdg_tcp_open(struct rdg_tcp *tcp, const struct rdg_hello *hello)
{
	struct rdg_link *link = &tcp->link;
	int err;

	err = rdg_tcp_rx_open(tcp, hello->frame_size) ?: rdg_tcp_tx_open(tcp, hello->frame_size) ?:
	      rdg_tcp_set_buffers(tcp->sock, hello);
	if (err)
		return err;

	spin_lock_bh(link->lock);
	link->posted = hello->depth;
	link->posted_min = hello->depth;
	spin_unlock_bh(link->lock);
	return 0;
}

static int rdg_tcp_dial(struct rdg_tcp *tcp)
{
	const struct rdg_key *route = &tcp->link.route;
	struct rdg_endpoint peer = { .addr = route->peer, .port = rdg_tcp_port };
	struct rdg_endpoint local = { .addr = route->local };
	int family = rdg_addr_family(&route->local);
	union rdg_sockaddr from, to;
	struct socket *sock;
	int len, err;

	len = rdg_addr_build(&from, family, &local, route->scope);
	rdg_addr_build(&to, family, &peer, route->scope);
	err = rdg_tcp_socket(route->net, family, &sock);
	if (err)
		return err;
	tcp->sock = sock;

	if (tcp->offer.features & RDG_FEATURE_PROBE)
		sock_set_rcvbuf(sock->sk, RDG_TCP_HELLO_RCVBUF / 2);
	else
		err = rdg_tcp_open(tcp, &tcp->offer);
	/* A port that is chosen with the peer in mind can be shared with other peers. */
	err = err ?: rdg_tcp_set_class(tcp) ?:
	      rdg_tcp_set_option(sock, SOL_IP, IP_BIND_ADDRESS_NO_PORT, 1) ?:
	      kernel_bind(sock, (struct sockaddr_unsized *)&from, len);
	if (err)
		return err;

	rdg_tcp_solicit(route);
	rdg_tcp_hook(tcp);
	err = kernel_connect(sock, (struct sockaddr_unsized *)&to, len, O_NONBLOCK);
	return err == -EINPROGRESS ? 0 : err;
}

/* The namespace is held meanwhile, so that the stack cannot be dismantled under the dial. */
static void rdg_tcp_connect(struct rdg_link *link, const struct rdg_hello *offer)
{
	struct net *net = maybe_get_net(link->route.net);
	struct rdg_tcp *tcp = to_tcp(link);
	int err;

	if (!net) {
		rdg_link_fail(link, RDG_CAUSE_SHUTDOWN, 0, 0);
		return;
	}
	tcp->offer = *offer;
	tcp->owes_offer = true;
	rdg_tcp_expect_hello(&tcp->rx.stream, &tcp->rx.greeting);
	err = rdg_tcp_dial(tcp);
	put_net(net);
	if (err)
		rdg_tcp_fail(tcp, err);
}

static void rdg_tcp_reject(struct rdg_link *link, const struct rdg_hello *refusal)
{
	struct rdg_tcp *tcp = to_tcp(link);

	rdg_tcp_refuse(tcp->sock, refusal);
	tcp->sock = NULL;
}

static void rdg_tcp_accept(struct rdg_link *link, const struct rdg_hello *terms)
{
	struct rdg_tcp *tcp = to_tcp(link);
	struct rdg_hello refusal = *terms;
	struct sock *sk = tcp->sock->sk;
	int err;

	err = rdg_tcp_open(tcp, terms) ?: rdg_tcp_set_class(tcp);
	if (err) {
		rdg_link_fail(link, RDG_CAUSE_LOCAL_ERROR, -err, 0);
		refusal.reject = RDG_REJECT_RESOURCES;
		rdg_tcp_reject(link, &refusal);
		return;
	}
	tcp->rx.frame_size = terms->frame_size;
	rdg_stream_expect_frame(&tcp->rx.stream, tcp->rx.pages, terms->frame_size);

	lock_sock(sk);
	err = rdg_tcp_write_hello(sk, terms);
	release_sock(sk);
	if (err) {
		rdg_tcp_fail(tcp, err);
		return;
	}
	rdg_tcp_hook(tcp);
	/* No callback has told of what happened to the socket until now. */
	queue_work(rdg_tcp_wq, &tcp->work);
}

/* TCP has no part of the handshake left by then. */
static void rdg_tcp_confirm(struct rdg_link *link)
{
}

static void rdg_tcp_start(struct rdg_link *link, const struct rdg_hello *terms)
{
	lockdep_assert_held(link->lock);
	link->posted = terms->depth;
	link->posted_min = min(link->posted_min, link->posted);
}

/*
 * The reset tells the peer at once. What it overtakes is sent again on the next link, and
 * a host that sends BYE waits for its peer to close.
 */
static void rdg_tcp_drain(struct rdg_link *link)
{
	struct rdg_tcp *tcp = to_tcp(link);

	if (!tcp->sock)
		return;
	rdg_tcp_tx_await_writer(tcp);
	rdg_tcp_unhook(tcp);
	cancel_work_sync(&tcp->work);
	cancel_delayed_work_sync(&tcp->tx.work);
	rdg_tcp_close(tcp->sock);
	tcp->sock = NULL;
}

static void rdg_tcp_destroy(struct rdg_link *link)
{
	struct rdg_tcp *tcp = to_tcp(link);

	/* Only a request that was never answered still has its socket. */
	if (tcp->sock)
		rdg_tcp_close(tcp->sock);
	rdg_tcp_rx_close(tcp);
	rdg_tcp_tx_close(tcp);
	kfree(tcp);
}

static const struct rdg_link_ops rdg_tcp_ops = {
	.resolve = rdg_tcp_resolve,
	.limit = rdg_tcp_limit,
	.connect = rdg_tcp_connect,
	.accept = rdg_tcp_accept,
	.reject = rdg_tcp_reject,
	.confirm = rdg_tcp_confirm,
	.drain = rdg_tcp_drain,
	.destroy = rdg_tcp_destroy,
	.push = rdg_tcp_push,
	.diagnose = rdg_tcp_diagnose,
	.poll = rdg_tcp_poll,
	.start = rdg_tcp_start,
	.resume = rdg_tcp_resume,
	.get_frame = rdg_tcp_get_frame,
	.send = rdg_tcp_send,
	.flush = rdg_tcp_flush,
	.claim = rdg_tcp_claim,
	.transport = RDG_TRANSPORT_TCP,
	.needs_keepalive = true,
};

struct rdg_tcp *rdg_tcp_alloc(enum rdg_role role)
{
	struct rdg_tcp *tcp = kzalloc(sizeof(*tcp), GFP_KERNEL);

	if (!tcp)
		return NULL;
	tcp->link.ops = &rdg_tcp_ops;
	tcp->link.status.role = role;
	tcp->link.backs_off = true;
	tcp->link.resend_ms = RDG_TCP_RESEND_MS;
	tcp->link.place = (struct rdg_link_place){
		.device = "tcp",
		.flags = RDG_CONN_TCP,
		.send_depth = RDG_TCP_SLOTS,
		.send_sges = RDG_FRAME_PIECES,
	};
	INIT_WORK(&tcp->work, rdg_tcp_work);
	INIT_DELAYED_WORK(&tcp->tx.work, rdg_tcp_tx_work);
	return tcp;
}

/**
 * rdg_tcp_create() - make a link to dial with
 *
 * Context: Process context; may sleep.
 * Return: the link, whose route the caller must set, or NULL for want of memory.
 */
struct rdg_link *rdg_tcp_create(void)
{
	struct rdg_tcp *tcp = rdg_tcp_alloc(RDG_ROLE_DIALLER);

	return tcp ? &tcp->link : NULL;
}

int rdg_tcp_init(void)
{
	rdg_tcp_wq = alloc_workqueue("rdg_tcp", WQ_UNBOUND | WQ_HIGHPRI, 0);
	if (!rdg_tcp_wq)
		return -ENOMEM;
	rdg_tcp_listen_wq = alloc_workqueue("rdg_tcp_listen", WQ_UNBOUND, 0);
	if (rdg_tcp_listen_wq)
		return 0;
	destroy_workqueue(rdg_tcp_wq);
	return -ENOMEM;
}

/* Every listener and every link has gone. */
void rdg_tcp_exit(void)
{
	destroy_workqueue(rdg_tcp_listen_wq);
	destroy_workqueue(rdg_tcp_wq);
}
