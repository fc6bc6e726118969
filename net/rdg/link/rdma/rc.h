/* SPDX-License-Identifier: GPL-2.0 */
/* Private to rdma/: a link as one reliable-connected queue pair. */
#ifndef _RDG_RDMA_RC_H
#define _RDG_RDMA_RC_H

#include <linux/sizes.h>
#include <linux/workqueue.h>
#include <rdma/ib_verbs.h>
#include <rdma/rdma_cm.h>

#include "buffer.h"
#include "proto/window.h"
#include "rdma.h"

/* ib_drain_qp() posts one more request on each queue. */
#define RDG_DRAIN_SLOTS 1

/*
 * This many links can fill a device, each with the smallest window. When more have long frames
 * to send, each keeps fewer in flight, down to one. More would only wait in queues, and where
 * that wait counts towards the ack timeout, be sent twice or cost the link.
 */
#define RDG_FULL_LINKS 8

/* Registrations for the chunks of both sides, and the most requests that each of them has. */
#define RDG_MRS			(2 * RDG_MAX_CHUNKS)
#define RDG_ACCESS_REQUESTS	4
#define RDG_ACCESS_SLOTS	(RDG_ACCESS_REQUESTS * RDG_MRS)
#define RDG_CHUNK_PAGES		(DIV_ROUND_UP(RDG_MAX_CHUNK, PAGE_SIZE) + 1)

/**
 * struct rdg_device - an RDMA device
 * @node: in the list of them
 * @links: those that have anything of the device's
 * @ib: the device
 * @events: hears of changes to its ports
 * @removed: it is going, and waits for its links
 * @inline_lock: held by the link that finds out @inline_size
 * @inline_size: the inline size to ask it for, or -1 until that is known
 * @bulk_links: links that keep it busy with long frames
 * @extra_cached: the sum of its links' page_cache.extra
 */
struct rdg_device {
	struct list_head node;
	struct list_head links;
	struct ib_device *ib;
	struct ib_event_handler events;
	bool removed;
	struct mutex inline_lock; /* nothing else is held with it */
	int inline_size;
	atomic_t bulk_links;
	atomic_t extra_cached;
};

/* What links take their rings from; see budget.c. */
enum rdg_budget {
	RDG_BUDGET_RINGS,	/* max_ring_kbytes */
	RDG_BUDGET_BOUNCE,	/* max_bounce_kbytes */
	RDG_NR_BUDGETS
};

/* Whether a namespace may have rdma_cm ids; see lease.c. */
enum rdg_lease {
	RDG_LEASE_UNUSED,	/* no, and it has nothing to send */
	RDG_LEASE_OPEN,
	RDG_LEASE_RESTING,	/* no, but it may still have links or orphans */
};

/* What the listeners should look at again. */
enum rdg_listen_news {
	RDG_NEWS_ADDRESSES	= 0x1,
	RDG_NEWS_DEVICES	= 0x2,	/* also which addresses have a device */
	RDG_NEWS_NEW_DEVICE	= 0x4,	/* likewise, even on interfaces that had none */
};

/**
 * struct rdg_listeners - those of one namespace
 * @list: one for each address that could have an RDMA device
 * @work: brings them up to date
 * @news: the &enum rdg_listen_news since that was last done; needs no lock
 * @retry_ms: the pause before an address that was refused is tried again
 * @err: why one was, or 0
 * @follow_devices: there are addresses that the events of RDMA devices can concern
 */
struct rdg_listeners {
	struct list_head list;
	struct delayed_work work;
	atomic_t news;
	unsigned int retry_ms;
	int err;
	bool follow_devices;
};

/**
 * struct rdg_rdma_net - RDMA in one network namespace
 * @net: the namespace; this holds no reference to it
 * @node: in the list of them, until it is stopped
 * @links: how many have an id there, or are about to
 * @lock: guards changes to the rest
 * @lease: whether new ids may be made
 * @sockets: how many are bound; not counted in the initial namespace
 * @delivered: the counter tx_delivered, when the present turn began
 * @lease_work: ends a turn or a rest, if there are no @sockets
 * @listeners: they exist only while @lease is open
 * @serves: one of them has listened, at some time
 */
struct rdg_rdma_net {
	struct net *net;
	struct list_head node;
	atomic_t links;
	struct mutex lock; /* whatever a request takes nests inside it */
	enum rdg_lease lease;
	unsigned int sockets;
	u64 delivered;
	struct delayed_work lease_work;
	struct rdg_listeners listeners;
	bool serves;
};

/**
 * struct rdg_route - what the network stack made of &rdg_link.route
 * @ifindex: the interface that has the local address; 0 until the id is bound
 * @routed_mtu: what the route had, once a dial has put its own MTU there; or 0
 * @next_hop_ha: the hardware address of the peer, or of the router in between
 * @knows_next_hop: @next_hop_ha is set
 */
struct rdg_route {
	int ifindex;
	enum ib_mtu routed_mtu;
	u8 next_hop_ha[MAX_ADDR_LEN];
	bool knows_next_hop;
};

/* One receive. Each page in @pages is mapped, at the address in its entry of @sges. */
struct rdg_recv_slot {
	struct ib_cqe cqe;
	struct ib_recv_wr wr;
	struct ib_sge sges[RDG_FRAME_PAGES];
	void *pages[RDG_FRAME_PAGES];
	struct list_head node;	/* in rdg_recv_ring.arrived */
	u32 len;
};

/* A receive page, with a reference and a mapping. */
struct rdg_recv_page {
	void *address;
	u64 dma;
};

/**
 * struct rdg_rx_page_cache - the receive pages most recently lent to datagrams
 * @pages: a ring of them
 * @oldest: its first entry in use
 * @count: how many are in use
 * @base: how many entries may always be in use; at least 1
 * @extra: how many more may be in use for now; counted in &rdg_device.extra_cached
 * @max_extra: the most that @extra can be
 * @hold_until: @extra does not shrink before this time, in jiffies
 */
struct rdg_rx_page_cache {
	struct rdg_recv_page *pages;
	u32 oldest;
	u32 count;
	u32 base;
	u32 extra;
	u32 max_extra;
	unsigned long hold_until;
};

/**
 * struct rdg_recv_ring - the receives
 * @slots: all of them
 * @depth: how many
 * @nr_pages: in each
 * @page_len: how much of each page is mapped and posted
 * @batch: how many to post at a time
 * @nr_pending: how many are in @pending
 * @pending: a chain that is ready to be posted
 * @arrived: frames that the owner has not been given yet, oldest first
 * @hungry: the one slot that may be short of pages; @refill owns it
 * @refill: allocates those pages, in a context that can reclaim memory
 */
struct rdg_recv_ring {
	struct rdg_recv_slot *slots;
	u32 depth;
	u32 nr_pages;
	u32 page_len;
	u32 batch;
	u32 nr_pending;
	struct ib_recv_wr *pending;
	struct list_head arrived;
	struct rdg_recv_slot *hungry;
	struct delayed_work refill;
};

/* The first wr.num_sge pieces that have a page are mapped and referenced. */
struct rdg_send_slot {
	struct list_head node;	/* in a list of struct rdg_send_ring */
	struct ib_cqe cqe;
	struct ib_send_wr wr;
	struct ib_sge sges[RDG_FRAME_PIECES];
	struct rdg_outframe frame;
	u64 dma;
};

/**
 * struct rdg_send_ring - the sends
 * @busy: the &rdg_link.in_flight slots that are in use, oldest first
 * @free: the other slots, latest first
 * @nr_slots: how many there are in all; at least the smallest @window
 * @wanted: how many @resize is to make that, or 0
 * @peak: the most that were in use since @resize last freed any
 * @trim_at: when @resize may do that again, in jiffies
 * @ask_at: when it may try again to make more, after it could not
 * @resize: makes slots for a @window that has grown, and frees them again
 * @window: the limit on @bulk
 * @timed: the slot that is being timed for @window, or NULL
 * @timed_at: when that was posted
 * @buf_size: of each slot's buffer
 * @max_sges: the most pieces in a frame
 * @max_inline: the longest frame to send inline
 * @unsignalled: sends since one asked for a completion
 * @bulk: long frames in flight
 * @owes_signal: one of those needs a completion soon, so the end of @chain will ask for one
 * @counted: it counts in &rdg_device.bulk_links
 * @moving: a long frame has completed, or the first was posted, since @stall_timer ran
 * @stall_timer: stops counting a link that is not @moving
 * @chain: sends that are not yet posted
 * @chain_end: where to add to it
 */
struct rdg_send_ring {
	struct list_head busy;
	struct list_head free;
	u32 nr_slots;
	u32 wanted;
	u32 peak;
	unsigned long trim_at;
	unsigned long ask_at;
	struct delayed_work resize;
	struct rdg_window window;
	struct rdg_send_slot *timed;
	ktime_t timed_at;
	u32 buf_size;
	u32 max_sges;
	u32 max_inline;
	u32 unsignalled;
	u32 bulk;
	bool owes_signal;
	bool counted;
	bool moving;
	struct timer_list stall_timer;
	struct ib_send_wr *chain;
	struct ib_send_wr **chain_end;
};

/**
 * struct rdg_mr - a registration, and the access that it serves
 * @cqe: for all its requests
 * @node: in a list of &struct rdg_mr_pool, or in none while its last request is out
 * @access: its buffer is NULL while there is none
 * @ib: allocated when it is first needed, like @sg
 * @sg: the access's pages
 * @nr_mapped: how many of those are mapped
 * @nr_pieces: how many stretches the device sees them as
 * @valid: its key must be invalidated before the next access
 */
struct rdg_mr {
	struct ib_cqe cqe;
	struct list_head node;
	struct rdg_access access;
	struct ib_mr *ib;
	struct scatterlist *sg;
	u32 nr_mapped;
	u32 nr_pieces;
	bool valid;
};

/**
 * struct rdg_mr_pool - a link's registrations
 * @all: all of them
 * @free: those without an access
 * @waiting: those that @work has yet to post, oldest first. It sets up the first unlocked.
 * @offered: those whose keys the peer may use, oldest first
 * @work: maps and posts
 */
struct rdg_mr_pool {
	struct rdg_mr all[RDG_MRS];
	struct list_head free;
	struct list_head waiting;
	struct list_head offered;
	struct delayed_work work;
};

/**
 * struct rdg_rc - an RDMA link
 * @link: what its owner sees
 * @id: its connection manager identifier
 * @rdma: the namespace in whose links it is counted, or NULL
 * @bound: what @id is bound to
 * @device: set while it has anything that belongs to the device
 * @device_node: in &rdg_device.links
 * @pd: its own protection domain, so that its keys are of no use on any other link
 * @cq: for sends and receives, so that its handlers never run side by side
 * @qp: its queue pair; a probe has one only on iWARP
 * @recv: its receives
 * @page_cache: receive pages that datagrams have borrowed, kept for reuse
 * @send: its sends
 * @mrs: its accesses
 * @max_reads: the most READs that may be under way; 0 once it is settled that it has no keys
 * @qp_event: the first fatal event of the queue pair, plus 1
 * @qp_event_work: reports that; the event can come in a hard interrupt
 * @shares: the bytes that it has of each budget
 * @full_bytes: what full rings would take of %RDG_BUDGET_RINGS
 * @hello: our half of the handshake
 * @param: the connection parameters that carry @hello
 * @probe: it has dialled with %RDG_FEATURE_PROBE
 * @iwarp: the queue pair runs over TCP
 * @connected: the queue pair has been ready to send, so its driver will flush it
 * @drained: and it has
 * @awaits_reply: an iWARP dial is out. Destroying the id would wait for its reply,
 *	or for the driver's timeout, which can be minutes.
 * @dialler: on iWARP, a reference to the thread that connects
 */
struct rdg_rc {
	struct rdg_link link;
	struct rdma_cm_id *id;
	struct rdg_rdma_net *rdma;
	struct rdg_route bound;
	struct rdg_device *device;
	struct list_head device_node;
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_qp *qp;
	struct rdg_recv_ring recv;
	struct rdg_rx_page_cache page_cache;
	struct rdg_send_ring send;
	struct rdg_mr_pool mrs;
	u8 max_reads;
	atomic_t qp_event;
	struct work_struct qp_event_work;
	u32 shares[RDG_NR_BUDGETS];
	u32 full_bytes;
	struct rdg_wire_hello hello;
	struct rdma_conn_param param;
	bool probe;
	bool iwarp;
	bool connected;
	bool drained;
	bool awaits_reply;
	struct task_struct *dialler;
};

static inline struct rdg_rc *to_rc(struct rdg_link *link)
{
	return container_of(link, struct rdg_rc, link);
}

/* Large pages are mapped and synced only as far as a frame can fill them. */
static inline u32 rdg_recv_page_len(u32 frame_size)
{
	return min_t(u32, round_up(frame_size, SZ_4K), PAGE_SIZE);
}

static inline bool rdg_lease_is_open(const struct rdg_rdma_net *rdma)
{
	return READ_ONCE(rdma->lease) == RDG_LEASE_OPEN;
}

/* Whether the namespace has a bound socket, or may have something left of one. */
static inline bool rdg_lease_is_active(const struct rdg_rdma_net *rdma)
{
	return READ_ONCE(rdma->lease) != RDG_LEASE_UNUSED;
}

/* The entries of the send queue that are not for frames. */
static inline u32 rdg_extra_send_slots(const struct rdg_rc *rc)
{
	return RDG_DRAIN_SLOTS + (rc->max_reads ? RDG_ACCESS_SLOTS : 0);
}

/* lease.c */
struct rdma_cm_id *rdg_lease_create_id(struct rdg_rdma_net *rdma, rdma_cm_event_handler handler,
				       void *context);
int rdg_leases_start(void);
void rdg_leases_tell(enum rdg_listen_news news);
void rdg_leases_stop(void);

/* notify.c */
void rdg_notify(enum rdg_listen_news news, bool hopeful);

/* listen.c */
int rdg_listen_init(void);
void rdg_listen_net_init(struct rdg_rdma_net *rdma);
void rdg_listen_update(struct rdg_rdma_net *rdma, enum rdg_listen_news news);
void rdg_listen_refresh(struct rdg_rdma_net *rdma, enum rdg_listen_news news);
void rdg_listen_exit(void);

/* request.c */
int rdg_request_handler(struct rdma_cm_id *id, struct rdma_cm_event *event);

/* route.c */
void rdg_route_init(struct rdg_rc *rc);
int rdg_route_resolve(struct rdg_rc *rc, struct sockaddr *from, struct sockaddr *to,
		      unsigned int timeout_ms);
void rdg_route_set_class(struct rdg_rc *rc);
u16 rdg_route_mtu(const struct rdg_rc *rc);
void rdg_route_set_mtu(struct rdg_rc *rc, u16 mtu);
bool rdg_route_has_gid(const struct rdma_cm_id *id);
void rdg_route_poll(struct rdg_link *link);
struct rdg_fault rdg_route_inspect(const struct rdg_link *link, u16 mtu);
bool rdg_route_is_dead_end(const struct rdg_rc *rc);
void rdg_route_doubt_next_hop(struct rdg_rc *rc, unsigned long grace);

/* sizes.c */
bool rdg_device_bounces(struct ib_device *ib);
void rdg_sizes_limit(struct rdg_link *link, struct rdg_hello *hello);
int rdg_sizes_apply(struct rdg_rc *rc, const struct rdg_hello *terms);

/* budget.c */
bool rdg_budget_set(struct rdg_rc *rc, enum rdg_budget budget, u32 bytes);
bool rdg_budget_take_full(struct rdg_rc *rc, bool busy);
bool rdg_budget_take_bounce(struct rdg_rc *rc, u32 bytes);
bool rdg_budget_wrong_size(struct rdg_link *link, bool busy);
void rdg_budget_release(struct rdg_rc *rc);

/* device.c */
extern struct workqueue_struct *rdg_rdma_wq;
bool rdg_device_works_in(const struct rdma_cm_id *id, const struct net *net);
int rdg_device_attach(struct rdg_rc *rc);
void rdg_device_detach(struct rdg_rc *rc);

/* cm.c */
struct rdg_rc *rdg_rc_alloc(enum rdg_role role);
void rdg_rc_enter_net(struct rdg_rc *rc);
void rdg_rc_free(struct rdg_rc *rc);
int rdg_cm_handler(struct rdma_cm_id *id, struct rdma_cm_event *event);
void rdg_cm_reject(struct rdma_cm_id *id, const struct rdg_hello *refusal);

/* qp.c */
int rdg_qp_open(struct rdg_rc *rc, const struct rdg_hello *terms);
int rdg_qp_open_probe(struct rdg_rc *rc);
void rdg_qp_drain(struct rdg_rc *rc);
void rdg_qp_close(struct rdg_rc *rc);
bool rdg_qp_completed(struct rdg_rc *rc, const struct ib_wc *wc, bool send);
void rdg_qp_post_failed(struct rdg_rc *rc, int err);

/* recv.c */
int rdg_recv_open(struct rdg_rc *rc);
void rdg_recv_set_depth(struct rdg_rc *rc, u32 depth);
void rdg_recv_resume(struct rdg_link *link);
void rdg_recv_refill(struct work_struct *work);
void rdg_recv_close(struct rdg_rc *rc);

/* page_cache.c */
u32 rdg_rx_page_cache_base(u32 ring_pages);
int rdg_rx_page_cache_open(struct rdg_rc *rc);
void rdg_rx_page_cache_adapt(struct rdg_rc *rc, u32 longest);
struct rdg_recv_page rdg_rx_page_cache_exchange(struct rdg_rc *rc, struct rdg_recv_page lent);
void rdg_rx_page_cache_close(struct rdg_rc *rc);
void rdg_recv_page_drop(struct rdg_rc *rc, struct rdg_recv_page page);

/* access.c */
u8 rdg_access_depth(const struct rdg_rc *rc);
void rdg_access_init(struct rdg_rc *rc);
bool rdg_access_has_room(struct rdg_link *link);
void rdg_access_add(struct rdg_link *link, const struct rdg_access *access);
void rdg_access_withdraw(struct rdg_link *link);
bool rdg_access_involves(struct rdg_link *link, const struct rdg_buffer *buffer);
void rdg_access_drain(struct rdg_rc *rc);

/* slots.c */
void rdg_slots_init(struct rdg_rc *rc);
int rdg_slots_open(struct rdg_rc *rc);
void rdg_slots_ask(struct rdg_rc *rc);
void rdg_slots_close(struct rdg_rc *rc);

/* send.c */
void rdg_send_init(struct rdg_rc *rc);
void rdg_send_drain(struct rdg_rc *rc);
void rdg_send_close(struct rdg_rc *rc);
struct rdg_outframe *rdg_send_get_frame(struct rdg_link *link);
void rdg_send_frame(struct rdg_link *link, struct rdg_outframe *frame);
void rdg_send_flush(struct rdg_link *link);

#endif /* _RDG_RDMA_RC_H */
