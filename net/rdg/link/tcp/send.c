// SPDX-License-Identifier: GPL-2.0
/*
 * Writing to a link's socket.
 *
 * Frames are built under the link's lock, where TCP cannot be called. They wait in a few
 * slots for one writer at a time: the task that is sending a datagram if there is one,
 * and otherwise a worker. No write waits for the network.
 *
 * TCP takes references to datagrams' pages and keeps them until the peer has the bytes.
 * A socket reuses a resolved datagram's pages only when nobody else refers to them.
 */
#include <linux/wait_bit.h>

#include "sk.h"

/* How often a writer goes back for more frames before it leaves them to the worker. */
#define RDG_TCP_ROUNDS		8
/* How soon to try again when TCP was short of memory, which no callback ends. */
#define RDG_TCP_RETRY_MS	20

/* The most pieces that one call hands to TCP. */
#define RDG_TCP_VECS		64

#define RDG_TCP_FLAGS		(MSG_DONTWAIT | MSG_NOSIGNAL)

static int rdg_tcp_write_bytes(struct sock *sk, void *bytes, u32 len)
{
	struct kvec vec = { .iov_base = bytes, .iov_len = len };
	struct msghdr msg = { .msg_flags = RDG_TCP_FLAGS };

	iov_iter_kvec(&msg.msg_iter, ITER_SOURCE, &vec, 1, len);
	return tcp_sendmsg_locked(sk, &msg, len);
}

/*
 * Writes the first message of a locked socket. Its buffer is empty, so only a want of
 * memory can keep part of the hello out. Returns 0 or a negative errno.
 */
int rdg_tcp_write_hello(struct sock *sk, const struct rdg_hello *hello)
{
	u8 message[RDG_PREFIX_LEN + sizeof(struct rdg_wire_hello)];
	int written;

	rdg_stream_put_prefix(message, sizeof(struct rdg_wire_hello));
	rdg_hello_encode((struct rdg_wire_hello *)(message + RDG_PREFIX_LEN), hello);
	written = rdg_tcp_write_bytes(sk, message, sizeof(message));
	if (written == sizeof(message))
		return 0;
	return written >= 0 || written == -EAGAIN ? -ENOMEM : written;
}

/* What is gathered in &rdg_tcp_tx.vecs. Each entry has a reference to its page. */
struct rdg_tcp_gather {
	u32 count;
	u32 len;
};

static void rdg_tcp_gather_page(struct rdg_tcp_tx *tx, struct rdg_tcp_gather *gather,
				struct page *page, u32 offset, u32 len)
{
	get_page(page);
	tx->vecs[gather->count++] = (struct bio_vec){
		.bv_page = page, .bv_offset = offset, .bv_len = len
	};
	gather->len += len;
}

/* Returns false if the entries or memory ran out, perhaps after some of the bytes. */
static bool rdg_tcp_gather_bytes(struct rdg_tcp_tx *tx, struct rdg_tcp_gather *gather,
				 const u8 *bytes, u32 len)
{
	struct page_frag *frag = &tx->frag;
	u32 n;

	for (; len; bytes += n, len -= n) {
		if (gather->count == RDG_TCP_VECS || !skb_page_frag_refill(1, frag, GFP_KERNEL))
			return false;
		n = min_t(u32, len, frag->size - frag->offset);
		memcpy(page_address(frag->page) + frag->offset, bytes, n);
		rdg_tcp_gather_page(tx, gather, frag->page, frag->offset, n);
		frag->offset += n;
	}
	return true;
}

/* Gathers a frame with its prefix, less the first @skip bytes. Returns whether all fitted. */
static bool rdg_tcp_gather_frame(struct rdg_tcp_tx *tx, struct rdg_tcp_gather *gather,
				 const struct rdg_outframe *frame, u32 skip)
{
	u32 i;

	for (i = 0; i < frame->nr_pieces; i++) {
		const struct rdg_piece *piece = &frame->pieces[i];
		/* The first piece is in the frame's buffer, just after the prefix. */
		u32 prefix = i ? 0 : RDG_PREFIX_LEN;
		u32 skipped = min(skip, prefix + piece->len);
		u32 len = prefix + piece->len - skipped;
		u32 at = piece->offset + skipped;

		skip -= skipped;
		if (!piece->page) {
			if (!rdg_tcp_gather_bytes(tx, gather, frame->buf - prefix + at, len))
				return false;
		} else if (len) {
			if (gather->count == RDG_TCP_VECS)
				return false;
			rdg_tcp_gather_page(tx, gather, piece->page, at, len);
		}
	}
	return true;
}

/*
 * Hands TCP as much of the frames as one call can, because it transmits at the end of each
 * and would otherwise make short packets. Returns how many bytes it took, or a negative errno.
 */
static int rdg_tcp_write_some(struct rdg_tcp *tcp, const struct rdg_outframe *frames, u32 count)
{
	struct rdg_tcp_gather gather = {};
	struct rdg_tcp_tx *tx = &tcp->tx;
	struct sock *sk = tcp->sock->sk;
	int written = -EAGAIN;
	u32 i;

	if (count > 1 || frames->nr_pieces > 1)
		for (i = 0; i < count; i++)
			if (!rdg_tcp_gather_frame(tx, &gather, &frames[i], i ? 0 : tx->written))
				break;
	/* TCP copies a short frame that is alone, or that we had no page for. */
	if (gather.len)
		written = rdg_tcp_splice(sk, tx->vecs, gather.count, gather.len, RDG_TCP_FLAGS);
	else if (frames->nr_pieces == 1)
		written = rdg_tcp_write_bytes(sk, frames->buf - RDG_PREFIX_LEN + tx->written,
					      RDG_PREFIX_LEN + frames->len - tx->written);
	for (i = 0; i < gather.count; i++)
		put_page(tx->vecs[i].bv_page);
	return written;
}

/*
 * Writes frames to the locked socket, and counts the whole ones in @done. Returns 0 or a
 * negative errno; after -EAGAIN the next call goes on from the same place.
 */
static int rdg_tcp_write_frames(struct rdg_tcp *tcp, const struct rdg_outframe *frames, u32 count,
				u32 *done)
{
	struct rdg_tcp_tx *tx = &tcp->tx;
	int written;

	while (*done < count) {
		written = rdg_tcp_write_some(tcp, frames + *done, count - *done);
		if (written <= 0)
			return written ?: -EAGAIN;

		tx->written += written;
		while (*done < count && tx->written >= RDG_PREFIX_LEN + frames[*done].len) {
			tx->written -= RDG_PREFIX_LEN + frames[*done].len;
			if (frames[*done].batching) {
				tx->batch_end = tcp_sk(tcp->sock->sk)->write_seq - tx->written;
				tx->batch_is_out = true;
			}
			++*done;
		}
	}
	return 0;
}

static void rdg_tcp_put_frame(const struct rdg_outframe *frame)
{
	u32 i;

	for (i = 0; i < frame->nr_pieces; i++)
		if (frame->pieces[i].page)
			put_page(frame->pieces[i].page);
}

/* Frees the @count oldest frames, which have been written. */
static void rdg_tcp_complete(struct rdg_tcp *tcp, u32 count)
{
	struct rdg_link *link = &tcp->link;
	struct rdg_tcp_tx *tx = &tcp->tx;
	struct rdg_outframe *frame;
	u32 i;

	lockdep_assert_held(link->lock);
	while (count--) {
		frame = &tx->slots[tx->nr_slots - link->in_flight--];
		link->largest_completed = max(link->largest_completed, frame->len);
		rdg_tcp_put_frame(frame);
	}
	link->largest_in_flight = 0;
	for (i = tx->nr_slots - link->in_flight; i < tx->nr_slots; i++)
		link->largest_in_flight = max(link->largest_in_flight, tx->slots[i].len);
	if (!link->in_flight) {
		tx->nr_slots = 0;
		tx->buf_used = 0;
	}
}

/*
 * The socket took no more. This is recorded before it is unlocked, so that the
 * ACK that makes room finds the link blocked.
 */
static void rdg_tcp_block(struct rdg_tcp *tcp)
{
	WRITE_ONCE(tcp->tx.blocked, true);
	/* If it was memory that ran out, TCP's or ours, no ACK will call back. */
	if (sk_stream_is_writeable(tcp->sock->sk) || !test_bit(SOCK_NOSPACE, &tcp->sock->flags))
		queue_delayed_work(rdg_tcp_wq, &tcp->tx.work, msecs_to_jiffies(RDG_TCP_RETRY_MS));
}

/* Writes the frames that are waiting now. The lock is dropped meanwhile. */
static void rdg_tcp_write_round(struct rdg_tcp *tcp) __must_hold(tcp->link.lock)
{
	struct rdg_link *link = &tcp->link;
	struct rdg_tcp_tx *tx = &tcp->tx;
	struct sock *sk = tcp->sock->sk;
	u32 done = 0, count = link->in_flight;
	const struct rdg_outframe *frames = &tx->slots[tx->nr_slots - count];
	int err;

	spin_unlock_bh(link->lock);
	lock_sock(sk);
	err = rdg_tcp_write_frames(tcp, frames, count, &done);
	if (err == -EAGAIN) {
		spin_lock_bh(link->lock);
		rdg_tcp_block(tcp);
		spin_unlock_bh(link->lock);
	} else if (err) {
		rdg_tcp_fail(tcp, err);
	}
	release_sock(sk);

	spin_lock_bh(link->lock);
	rdg_tcp_complete(tcp, done);
	rdg_count(link->rn, tx_posts);
	if (tx->turned_away && !tx->nr_slots && !rdg_link_has_failed(link)) {
		tx->turned_away = false;
		link->events->ready(link);
	}
}

static bool rdg_tcp_can_write(const struct rdg_tcp *tcp)
{
	return tcp->link.in_flight && !tcp->tx.blocked && !rdg_link_has_failed(&tcp->link);
}

/* Uses the right to write, and gives it up. The link may be freed once it is unlocked. */
static void rdg_tcp_write(struct rdg_tcp *tcp) __must_hold(tcp->link.lock)
{
	unsigned int round;

	for (round = 0; round < RDG_TCP_ROUNDS && rdg_tcp_can_write(tcp); round++)
		rdg_tcp_write_round(tcp);
	tcp->tx.writing = false;
	if (rdg_link_has_failed(&tcp->link))
		wake_up_var(&tcp->tx.writing);
	else
		rdg_tcp_flush(&tcp->link);
}

bool rdg_tcp_claim(struct rdg_link *link)
{
	struct rdg_tcp_tx *tx = &to_tcp(link)->tx;

	lockdep_assert_held(link->lock);
	if (tx->writing || tx->blocked || !link->status.established || rdg_link_has_failed(link))
		return false;
	tx->writing = true;
	return true;
}

void rdg_tcp_push(struct rdg_link *link)
{
	spinlock_t *lock = link->lock; /* the owner's, which outlives the link */

	spin_lock_bh(lock);
	rdg_tcp_write(to_tcp(link));
	spin_unlock_bh(lock);
}

void rdg_tcp_tx_work(struct work_struct *work)
{
	struct rdg_tcp *tcp = container_of(work, struct rdg_tcp, tx.work.work);

	spin_lock_bh(tcp->link.lock);
	WRITE_ONCE(tcp->tx.blocked, false);
	if (rdg_tcp_claim(&tcp->link))
		rdg_tcp_write(tcp);
	spin_unlock_bh(tcp->link.lock);
}

/* TCP calls this for each ACK, from a failed write until the flag is cleared. */
void rdg_tcp_write_space(struct sock *sk)
{
	struct rdg_tcp *tcp = sk->sk_user_data;

	if (!__sk_stream_is_writeable(sk, 1))
		return;
	clear_bit(SOCK_NOSPACE, &sk->sk_socket->flags);
	if (READ_ONCE(tcp->tx.blocked))
		mod_delayed_work(rdg_tcp_wq, &tcp->tx.work, 0);
}

struct rdg_outframe *rdg_tcp_get_frame(struct rdg_link *link)
{
	struct rdg_tcp_tx *tx = &to_tcp(link)->tx;
	struct rdg_outframe *frame;

	lockdep_assert_held(link->lock);
	if (tx->nr_slots == RDG_TCP_SLOTS ||
	    tx->buf_size - tx->buf_used < RDG_PREFIX_LEN + tx->frame_size) {
		tx->turned_away = true;
		return NULL;
	}
	frame = &tx->slots[tx->nr_slots];
	frame->buf = tx->buf + tx->buf_used + RDG_PREFIX_LEN;
	frame->max_pieces = RDG_FRAME_PIECES;
	frame->takes_buffers = false;
	return frame;
}

/*
 * TCP takes a frame at once, which would end a batch before it began. So a batch lasts
 * for a round trip: its frame asks the peer to answer, and completes when an answer shows
 * that it has arrived. One such frame at a time is enough, and a frame that more is
 * waiting behind need not be one.
 */
static void rdg_tcp_begin_batch(struct rdg_link *link, struct rdg_outframe *frame)
{
	struct rdg_wire_frame *header = (struct rdg_wire_frame *)frame->buf;

	if (link->nr_batching || header->flags & RDG_FRAME_BACKLOG) {
		frame->batching = false;
		return;
	}
	header->flags |= RDG_FRAME_ACK_NOW;
	link->nr_batching = 1;
}

/* Called for each frame that arrives, with the socket and the link locked. */
void rdg_tcp_tx_check_batch(struct rdg_tcp *tcp)
{
	struct rdg_tcp_tx *tx = &tcp->tx;

	lockdep_assert_held(tcp->link.lock);
	if (tx->batch_is_out && !before(tcp_sk(tcp->sock->sk)->snd_una, tx->batch_end)) {
		tx->batch_is_out = false;
		tcp->link.nr_batching = 0;
	}
}

void rdg_tcp_send(struct rdg_link *link, struct rdg_outframe *frame)
{
	struct rdg_tcp_tx *tx = &to_tcp(link)->tx;
	u32 i;

	lockdep_assert_held(link->lock);
	rdg_stream_put_prefix(frame->buf - RDG_PREFIX_LEN, frame->len);
	/* A datagram can be cancelled before its frame is written. */
	for (i = 0; i < frame->nr_pieces; i++)
		if (frame->pieces[i].page)
			get_page(frame->pieces[i].page);
	if (frame->batching)
		rdg_tcp_begin_batch(link, frame);

	tx->buf_used += RDG_PREFIX_LEN + frame->staged;
	tx->nr_slots++;
	link->in_flight++;
	link->largest_in_flight = max(link->largest_in_flight, frame->len);
}

void rdg_tcp_flush(struct rdg_link *link)
{
	struct rdg_tcp *tcp = to_tcp(link);

	lockdep_assert_held(link->lock);
	if (!tcp->tx.writing && rdg_tcp_can_write(tcp))
		queue_delayed_work(rdg_tcp_wq, &tcp->tx.work, 0);
}

/* On failure, rdg_tcp_tx_close() frees what this has allocated. */
int rdg_tcp_tx_open(struct rdg_tcp *tcp, u32 frame_size)
{
	struct rdg_tcp_tx *tx = &tcp->tx;

	tx->frame_size = frame_size;
	/* Room for one frame of any kind after several that are mostly pages. */
	tx->buf_size = 2 * frame_size;
	tx->buf = kvmalloc(tx->buf_size, GFP_KERNEL);
	tx->slots = kmalloc_array(RDG_TCP_SLOTS, sizeof(*tx->slots), GFP_KERNEL);
	tx->vecs = kmalloc_array(RDG_TCP_VECS, sizeof(*tx->vecs), GFP_KERNEL);
	return tx->buf && tx->slots && tx->vecs ? 0 : -ENOMEM;
}

static bool rdg_tcp_has_writer(struct rdg_tcp *tcp)
{
	bool writing;

	spin_lock_bh(tcp->link.lock);
	writing = tcp->tx.writing;
	spin_unlock_bh(tcp->link.lock);
	return writing;
}

/* Waits for the last writer of a link that has failed. */
void rdg_tcp_tx_await_writer(struct rdg_tcp *tcp)
{
	wait_var_event(&tcp->tx.writing, !rdg_tcp_has_writer(tcp));
}

void rdg_tcp_tx_close(struct rdg_tcp *tcp)
{
	struct rdg_tcp_tx *tx = &tcp->tx;
	u32 i;

	for (i = tx->nr_slots - tcp->link.in_flight; i < tx->nr_slots; i++)
		rdg_tcp_put_frame(&tx->slots[i]);
	if (tx->frag.page)
		put_page(tx->frag.page);
	kfree(tx->vecs);
	kfree(tx->slots);
	kvfree(tx->buf);
}
