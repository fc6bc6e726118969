/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Strict mode makes rxe and siw as unforgiving as an adapter. It is built only for
 * tests, and does nothing unless the parameter "strict" names a profile. See
 * Documentation/testing.rst.
 */
#ifndef _RDG_STRICT_H
#define _RDG_STRICT_H

#include <rdma/ib_verbs.h>
#include <rdma/rdma_cm.h>

/**
 * struct rdg_strict_profile - the limits and habits of one driver, read from its source
 * @name: the value of the parameter
 * @driver_id: what the device claims to be, or 0 to leave that alone
 * @send_sges: the most entries in a send
 * @recv_sges: the most entries in a receive
 * @max_wr: the most requests in a queue
 * @max_inline: the largest inline size that it accepts
 * @granted_inline: the inline size that it reports, or 0 for what was asked
 * @ack_delay: its local_ca_ack_delay
 * @breaks_inline: it sends something else than an inline request's data
 * @refuses_ipv6: on iWARP it can neither listen nor connect over IPv6
 * @dials_on: on iWARP it cannot cancel a dial, and destroying the id waits for the end
 * @scarce: it admits that it bounces, as a device in a confidential guest does
 * @refused: on iWARP, the status of RDMA_CM_EVENT_REJECTED for a TCP reset, or 0
 * @timed_out: on iWARP, the status of RDMA_CM_EVENT_CONNECT_ERROR for silence, or 0
 */
struct rdg_strict_profile {
	const char *name;
	enum rdma_driver_id driver_id;
	int send_sges;
	int recv_sges;
	int max_wr;
	u32 max_inline;
	u32 granted_inline;
	u8 ack_delay;
	bool breaks_inline;
	bool refuses_ipv6;
	bool dials_on;
	bool scarce;
	int refused;
	int timed_out;
};

/**
 * struct rdg_strict_state - what tests set and read, in debugfs under rdg_strict/
 * @omit_sync_for_cpu: drop those calls for received data, as if rdg lacked them
 * @omit_sync_for_device: likewise, for data to send
 * @omit_unmap: likewise, for data that was sent
 * @omit_signal: likewise, the flag that asks for a send's completion
 * @fail_maps: no page of a datagram can be mapped for sending
 * @hold_dials: a dial that cannot be cancelled goes on for as long as this is set
 * @held_dials: how many such dials there are
 * @maps: mappings made so far
 * @failed_maps: mappings refused because of @fail_maps
 * @mapped_bytes: how much is mapped now
 * @inline_refusals: queue pairs refused for their inline size, each a line in a real log
 * @ack_timeout: that of the queue pair which was established last
 */
struct rdg_strict_state {
	bool omit_sync_for_cpu;
	bool omit_sync_for_device;
	bool omit_unmap;
	bool omit_signal;
	bool fail_maps;
	bool hold_dials;
	atomic_t held_dials;
	atomic_t maps;
	atomic_t failed_maps;
	atomic_t mapped_bytes;
	atomic_t inline_refusals;
	atomic_t ack_timeout;
};

/**
 * struct rdg_strict_qp - what an adapter would know of a queue pair
 * @cap: its sizes
 * @dma_lkey: the key under which its requests name DMA addresses
 * @handler: rdg's handler of its id's events
 * @connected: it has been ready to send
 * @held: its id, if a dial has gone on after siw's was interrupted
 * @dial_work: ends that dial
 * @posted: sends so far
 * @reclaimed: how many of those a polled completion has covered
 * @unsignalled: sends since one asked for a completion
 * @sends: a ring with an entry for each slot of the send queue
 */
struct rdg_strict_qp {
	struct ib_qp_cap cap;
	u32 dma_lkey;
	rdma_cm_event_handler handler;
	bool connected;
	struct rdma_cm_id *held;
	struct work_struct dial_work;
	u64 posted;
	u64 reclaimed;
	u32 unsignalled;
	struct rdg_strict_send *sends;
};

/* Reports something that an adapter would punish. Tests look for this in the log. */
#define rdg_strict_violation(fmt, ...) pr_err_ratelimited("strict: " fmt "\n", ##__VA_ARGS__)

/* profile.c; rdg_strict_profile is NULL unless strict mode is on. */
extern const struct rdg_strict_profile *rdg_strict_profile;
extern struct rdg_strict_state rdg_strict;
enum rdma_driver_id rdg_strict_driver_id(const struct ib_device *ib);
int rdg_strict_register_client(struct ib_client *client);
void rdg_strict_unregister_client(struct ib_client *client);

/* dma.c */
int rdg_strict_dma_init(void);
void rdg_strict_dma_exit(void);
void rdg_strict_check_sge(const struct ib_sge *sge, enum dma_data_direction dir);
bool rdg_strict_uses_virt_dma(struct ib_device *ib);
size_t rdg_strict_max_mapping_size(struct device *dev);
u64 rdg_strict_map_page(struct ib_device *ib, struct page *page, unsigned long offset, size_t size,
			enum dma_data_direction dir);
u64 rdg_strict_map_single(struct ib_device *ib, void *buf, size_t size,
			  enum dma_data_direction dir);
int rdg_strict_mapping_error(struct ib_device *ib, u64 addr);
void rdg_strict_unmap(struct ib_device *ib, u64 addr, size_t size, enum dma_data_direction dir);
int rdg_strict_map_sg(struct ib_device *ib, struct scatterlist *list, int count,
		      enum dma_data_direction dir);
void rdg_strict_unmap_sg(struct ib_device *ib, struct scatterlist *list, int count,
			 enum dma_data_direction dir);
void rdg_strict_sync_for_cpu(struct ib_device *ib, u64 addr, size_t size,
			     enum dma_data_direction dir);
void rdg_strict_sync_for_device(struct ib_device *ib, u64 addr, size_t size,
				enum dma_data_direction dir);

/* qp.c */
struct rdg_strict_qp *rdg_strict_qp(const struct ib_qp *qp);
int rdg_strict_create_qp(struct rdma_cm_id *id, struct ib_pd *pd, struct ib_qp_init_attr *attr);
int rdg_strict_destroy_qp(struct ib_qp *qp);
void rdg_strict_drain_qp(struct ib_qp *qp);
int rdg_strict_post_send(struct ib_qp *qp, const struct ib_send_wr *wr,
			 const struct ib_send_wr **bad);
int rdg_strict_post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr,
			 const struct ib_recv_wr **bad);

/* cm.c */
int rdg_strict_listen(struct rdma_cm_id *id, int backlog);
int rdg_strict_connect(struct rdma_cm_id *id, struct rdma_conn_param *param);
int rdg_strict_accept(struct rdma_cm_id *id, struct rdma_conn_param *param);
void rdg_strict_destroy_id(struct rdma_cm_id *id);

#endif /* _RDG_STRICT_H */
