/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Private to tcp/: a link as one kernel TCP socket.
 *
 * TCP calls back with the socket locked, and the callbacks take the link's lock. So
 * nothing here touches the socket with the link's lock held. "The socket is locked" means
 * either by lock_sock() or by the softirq that is handling a packet for it.
 *
 * The sockets hold no reference to their namespace. All are closed with a reset, which
 * leaves no timer, orphan or TIME_WAIT behind to outlive it.
 */
#ifndef _RDG_TCP_SK_H
#define _RDG_TCP_SK_H

#include <linux/sizes.h>
#include <net/tcp.h>

#include "compat.h"
#include "proto/stream.h"
#include "tcp.h"

/* The receive buffer of a socket that is to get nothing but a hello. */
#define RDG_TCP_HELLO_RCVBUF	SZ_8K
/* Frames that can wait to be written to the socket. */
#define RDG_TCP_SLOTS		8

/* A hello that is arriving. */
struct rdg_tcp_greeting {
	void *buffer;		/* points to @bytes, for the parser */
	u8 bytes[RDG_STREAM_HELLO_MAX];
};

/**
 * struct rdg_tcp_lent - receive pages that datagrams have borrowed, kept for reuse
 * @pages: a ring of their addresses, each with a reference
 * @oldest: its first entry in use
 * @count: how many are in use
 * @limit: how many may be, which counts against the host's budget
 * @used_at: when a page was last lent, in jiffies
 */
struct rdg_tcp_lent {
	void **pages;
	u32 oldest;
	u32 count;
	u32 limit;
	unsigned long used_at;
};

/**
 * struct rdg_tcp_rx - the receiving half
 * @stream: the message that is arriving; under the socket's lock, as are the next five
 * @greeting: where a dialler gathers the peer's hello
 * @frame_size: the longest frame that the peer may send; 0 until its hello has come
 * @pages: where a frame is gathered. None that a frame can reach is ever missing.
 * @extents: the long stretches of that frame, which stay in the pages that they came in
 * @nr_extents: how many there are
 * @spares: pages to replace those that are lent; under the link's lock, as is the rest
 * @nr_spares: how many there are
 * @lent: pages that may become spares again
 */
struct rdg_tcp_rx {
	struct rdg_stream stream;
	struct rdg_tcp_greeting greeting;
	u32 frame_size;
	void *pages[RDG_FRAME_PAGES];
	struct rdg_extent extents[RDG_FRAME_MAX / RDG_EXTENT_MIN];
	u32 nr_extents;
	void *spares[RDG_FRAME_PAGES];
	u32 nr_spares;
	struct rdg_tcp_lent lent;
};

/**
 * struct rdg_tcp_tx - the sending half
 * @slots: frames, of which the last &rdg_link.in_flight before @nr_slots are not yet
 *	written. Those hold references to their pages.
 * @nr_slots: how many are in use; back to 0 once all are written
 * @buf: the frames' own bytes, with each frame's prefix before them
 * @buf_size: its size
 * @buf_used: how much of it is in use; back to 0 with @nr_slots
 * @frame_size: the longest frame
 * @writing: some task has the sole right to write, and will look for more frames before
 *	it gives that up
 * @blocked: the socket took no more, so only @work may try again
 * @turned_away: the owner found no room for a frame, and waits for ready()
 * @written: how much of the oldest frame has been written, counting its prefix; the
 *	writer's own
 * @vecs: what it hands to TCP in one call; likewise
 * @frag: where it copies the frames' own bytes, for TCP to refer to; likewise
 * @batch_end: the sequence number after the frame that counts in &rdg_link.nr_batching;
 *	under the socket's lock
 * @batch_is_out: @batch_end is set; likewise
 * @work: writes when no sender's task does
 *
 * The link's lock guards the rest.
 */
struct rdg_tcp_tx {
	struct rdg_outframe *slots;
	u32 nr_slots;
	u8 *buf;
	u32 buf_size;
	u32 buf_used;
	u32 frame_size;
	bool writing;
	bool blocked;
	bool turned_away;
	u32 written;
	struct bio_vec *vecs;
	struct page_frag frag;
	u32 batch_end;
	bool batch_is_out;
	struct delayed_work work;
};

/**
 * struct rdg_tcp - a TCP link
 * @link: what its owner sees
 * @sock: its socket, from the request or the dial until it is drained or rejected
 * @saved: the socket's own callbacks, while it has ours
 * @saved.data_ready: for &sock.sk_data_ready
 * @saved.write_space: for &sock.sk_write_space
 * @saved.state_change: for &sock.sk_state_change
 * @saved.error_report: for &sock.sk_error_report
 * @offer: a dialler's hello
 * @owes_offer: that is still to be sent; under the socket's lock
 * @work: acts on the socket's state, and reads what no callback will
 * @rx: its receiving half
 * @tx: its sending half
 */
struct rdg_tcp {
	struct rdg_link link;
	struct socket *sock;
	struct {
		void (*data_ready)(struct sock *sk);
		void (*write_space)(struct sock *sk);
		void (*state_change)(struct sock *sk);
		void (*error_report)(struct sock *sk);
	} saved;
	struct rdg_hello offer;
	bool owes_offer;
	struct work_struct work;
	struct rdg_tcp_rx rx;
	struct rdg_tcp_tx tx;
};

static inline struct rdg_tcp *to_tcp(struct rdg_link *link)
{
	return container_of(link, struct rdg_tcp, link);
}

static inline void rdg_tcp_expect_hello(struct rdg_stream *stream,
					struct rdg_tcp_greeting *greeting)
{
	greeting->buffer = greeting->bytes;
	rdg_stream_expect_hello(stream, &greeting->buffer);
}

static inline int rdg_tcp_set_option(struct socket *sock, int level, int name, int value)
{
	return sock->ops->setsockopt(sock, level, name, KERNEL_SOCKPTR(&value), sizeof(value));
}

/* connect.c */
extern struct workqueue_struct *rdg_tcp_wq;
extern struct workqueue_struct *rdg_tcp_listen_wq;
struct rdg_tcp *rdg_tcp_alloc(enum rdg_role role);
int rdg_tcp_socket(struct net *net, int family, struct socket **sock);
void rdg_tcp_close(struct socket *sock);
void rdg_tcp_fail(struct rdg_tcp *tcp, int err);

/* listen.c */
void rdg_tcp_refuse(struct socket *sock, const struct rdg_hello *refusal);

/* recv.c */
int rdg_tcp_rx_open(struct rdg_tcp *tcp, u32 frame_size);
void rdg_tcp_rx_close(struct rdg_tcp *tcp);
void rdg_tcp_rx_poll(struct rdg_tcp *tcp);
void rdg_tcp_data_ready(struct sock *sk);

/* send.c */
int rdg_tcp_tx_open(struct rdg_tcp *tcp, u32 frame_size);
void rdg_tcp_tx_await_writer(struct rdg_tcp *tcp);
void rdg_tcp_tx_close(struct rdg_tcp *tcp);
void rdg_tcp_tx_work(struct work_struct *work);
void rdg_tcp_tx_check_batch(struct rdg_tcp *tcp);
int rdg_tcp_write_hello(struct sock *sk, const struct rdg_hello *hello);
void rdg_tcp_write_space(struct sock *sk);
struct rdg_outframe *rdg_tcp_get_frame(struct rdg_link *link);
void rdg_tcp_send(struct rdg_link *link, struct rdg_outframe *frame);
void rdg_tcp_flush(struct rdg_link *link);
bool rdg_tcp_claim(struct rdg_link *link);
void rdg_tcp_push(struct rdg_link *link);

#endif /* _RDG_TCP_SK_H */
