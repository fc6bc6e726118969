// SPDX-License-Identifier: GPL-2.0
#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "ring.h"

static void *map_ring(struct ring *ring, off_t offset)
{
	void *area = mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE,
			  MAP_SHARED, ring->fd, offset);

	if (area == MAP_FAILED)
		give_up("mapping the ring: %m");
	return area;
}

struct ring open_ring(void)
{
	struct ring ring = {};

	ring.fd = MUST(syscall(__NR_io_uring_setup, 1, &ring.params));
	ring.queues = map_ring(&ring, IORING_OFF_SQ_RING);
	ring.request = map_ring(&ring, IORING_OFF_SQES);
	return ring;
}

static atomic_uint *ring_word(struct ring *ring, int offset)
{
	return (atomic_uint *)(ring->queues + offset);
}

void submit_request(struct ring *ring, struct io_uring_sqe request)
{
	*ring->request = request;
	++*ring_word(ring, ring->params.sq_off.tail);
	MUST(syscall(__NR_io_uring_enter, ring->fd, 1, 0, 0, NULL, 0));
}

void submit(struct ring *ring, int opcode, struct end end, void *what, int len)
{
	submit_request(ring, (struct io_uring_sqe){
		.opcode = opcode, .fd = end.fd, .addr = (uintptr_t)what, .len = len,
	});
}

bool completed(struct ring *ring)
{
	return *ring_word(ring, ring->params.cq_off.head) !=
	       *ring_word(ring, ring->params.cq_off.tail);
}

struct ring_completion complete(struct ring *ring)
{
	struct io_uring_cqe *all = (void *)ring->queues + ring->params.cq_off.cqes;
	atomic_uint *head = ring_word(ring, ring->params.cq_off.head);
	struct io_uring_cqe completion;

	WAIT_UNTIL(completed(ring));
	completion = all[*head % ring->params.cq_entries];
	++*head;
	return (struct ring_completion){ completion.res, completion.flags };
}
