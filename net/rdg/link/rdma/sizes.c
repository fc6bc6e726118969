// SPDX-License-Identifier: GPL-2.0
/* How large a link's frames and rings are, on a given device. */
#include <linux/sizes.h>

#include "proto/demand.h"
#include "rc.h"
#include "sysctl.h"

/* No link keeps fewer frames in flight, whatever that would save. */
#define RDG_MIN_SENDS	2
/* What a light link has room for in its send queue: frames, and the pieces of each. */
#define RDG_LIGHT_SENDS	4
#define RDG_LIGHT_SGES	4

/*
 * Whether the device's DMA is copied through swiotlb, as in a confidential guest.
 * That pool is small, and the host's disks and NICs need it too. Nothing else
 * limits the size of a mapping.
 */
bool rdg_device_bounces(struct ib_device *ib)
{
	return !ib_uses_virt_dma(ib) && dma_max_mapping_size(ib->dma_device) != SIZE_MAX;
}

/* How many frames of @frame_size hold as much as @frames of the configured size. */
static u32 rdg_frames_for(u32 frames, u32 frame_size, u32 max)
{
	u32 configured = max_t(u32, rdg_sysctl(frame_size), frame_size);

	return min(DIV_ROUND_UP(frames * configured, frame_size), max);
}

static bool rdg_sizes_are_light(const struct rdg_hello *hello)
{
	return hello->frame_size <= RDG_LIGHT_FRAME && hello->depth <= RDG_LIGHT_DEPTH;
}

static u32 rdg_sizes_max_sends(const struct rdg_rc *rc)
{
	return rc->id->device->attrs.max_qp_wr - rdg_extra_send_slots(rc);
}

static u32 rdg_sizes_send_depth(const struct rdg_rc *rc, const struct rdg_hello *hello)
{
	u32 depth = rdg_frames_for(rdg_sysctl(send_depth), hello->frame_size, RDG_SEND_DEPTH_MAX);

	if (rdg_sizes_are_light(hello))
		depth = min_t(u32, depth, RDG_LIGHT_SENDS);
	if (rdg_device_bounces(rc->id->device))
		depth = min_t(u32, depth, max(hello->depth / 4, RDG_MIN_SENDS));
	return min(depth, rdg_sizes_max_sends(rc));
}

/*
 * The most that a window of @depth frames may grow to. The peer's ring takes no more than its
 * depth, and a device is full with RDG_FULL_LINKS windows. One that an administrator chose is kept.
 */
static u32 rdg_sizes_max_window(const struct rdg_rc *rc, const struct rdg_hello *terms, u32 depth)
{
	if (rdg_sysctl_was_set(send_depth) || rdg_sizes_are_light(terms) ||
	    rdg_device_bounces(rc->id->device))
		return depth;
	return clamp_t(u32, terms->depth, depth,
		       min(RDG_FULL_LINKS * depth, rdg_sizes_max_sends(rc)));
}

/* The bytes that a link keeps mapped: its receives, its cache of them, and its sends. */
static u32 rdg_sizes_mapped(const struct rdg_rc *rc, const struct rdg_hello *hello)
{
	u32 page_len = rdg_recv_page_len(hello->frame_size);
	u32 pages = hello->depth * DIV_ROUND_UP(hello->frame_size, PAGE_SIZE);

	return (pages + rdg_rx_page_cache_base(pages)) * page_len +
	       rdg_sizes_send_depth(rc, hello) * hello->frame_size;
}

static bool rdg_sizes_halve(struct rdg_hello *hello)
{
	if (hello->frame_size > RDG_LIGHT_FRAME)
		hello->frame_size = max_t(u32, hello->frame_size / 2, RDG_LIGHT_FRAME);
	else if (hello->depth > RDG_LIGHT_DEPTH)
		hello->depth = max(hello->depth / 2, RDG_LIGHT_DEPTH);
	else
		return false;
	return true;
}

static void rdg_sizes_fit_bounce(struct rdg_rc *rc, struct rdg_hello *hello)
{
	while (!rdg_budget_take_bounce(rc, rdg_sizes_mapped(rc, hello))) {
		if (!rdg_sizes_halve(hello)) {
			rdg_budget_set(rc, RDG_BUDGET_BOUNCE, rdg_sizes_mapped(rc, hello));
			return;
		}
	}
}

/* A light link has no keys either, since their requests would need a long send queue. */
static void rdg_sizes_fit_budget(struct rdg_rc *rc, struct rdg_hello *hello)
{
	struct rdg_link *link = &rc->link;

	rc->full_bytes = rdg_sizes_mapped(rc, hello);
	link->light = !rdg_sizes_are_light(hello) && !rdg_budget_take_full(rc, link->busy);
	if (!link->light)
		return;
	hello->frame_size = min_t(u32, hello->frame_size, RDG_LIGHT_FRAME);
	hello->depth = min_t(u32, hello->depth, RDG_LIGHT_DEPTH);
	hello->features &= ~RDG_FEATURE_KEYS;
}

/*
 * Lowers @hello to what the device, the path and the budgets allow. A receive is made of
 * single pages, so that refilling needs no larger allocation, and the number of
 * entries that the device can scatter to therefore limits the frame size. Smaller
 * frames get a deeper ring, so that as many bytes can be on their way. A probe has
 * no rings, so it learns only the MTU.
 */
void rdg_sizes_limit(struct rdg_link *link, struct rdg_hello *hello)
{
	struct rdg_rc *rc = to_rc(link);
	struct ib_device *ib = rc->id->device;
	u32 max_depth = min(RDG_DEPTH_MAX, ib->attrs.max_qp_wr - RDG_DRAIN_SLOTS);

	hello->mtu = rdg_route_mtu(rc);
	if (hello->features & RDG_FEATURE_PROBE)
		return;
	if (rdg_access_depth(rc))
		hello->features |= RDG_FEATURE_KEYS;
	hello->frame_size = min_t(u64, hello->frame_size, (u64)ib->attrs.max_recv_sge * PAGE_SIZE);
	hello->depth = rdg_frames_for(hello->depth, hello->frame_size, max_depth);
	rdg_sizes_fit_budget(rc, hello);
	if (rdg_device_bounces(ib))
		rdg_sizes_fit_bounce(rc, hello);
}

/* Sizes the rings for @terms. Returns 0, or -ENOBUFS if no bounce buffers are left. */
int rdg_sizes_apply(struct rdg_rc *rc, const struct rdg_hello *terms)
{
	u32 depth = rdg_sizes_send_depth(rc, terms), bytes = rdg_sizes_mapped(rc, terms);
	bool light = rdg_sizes_are_light(terms);
	struct ib_device *ib = rc->id->device;

	rc->recv.depth = terms->depth;
	rc->recv.nr_pages = DIV_ROUND_UP(terms->frame_size, PAGE_SIZE);
	rc->recv.page_len = rdg_recv_page_len(terms->frame_size);
	rc->send.buf_size = terms->frame_size;
	rc->send.max_sges = min_t(u32, ib->attrs.max_send_sge,
				  light ? RDG_LIGHT_SGES : RDG_FRAME_PIECES);
	rdg_window_init(&rc->send.window, depth, rdg_sizes_max_window(rc, terms, depth));
	/* The peer may have asked for less than was set aside. */
	rdg_budget_set(rc, RDG_BUDGET_RINGS, light ? 0 : bytes);
	if (!rdg_device_bounces(ib))
		return 0;

	/* With one piece, all of a frame is copied into its slot, and nothing more is mapped. */
	rc->send.max_sges = 1;
	if (rdg_budget_set(rc, RDG_BUDGET_BOUNCE, bytes))
		return 0;
	pr_warn_once("%s: no room for another link in net.rdg.max_bounce_kbytes\n",
		     dev_name(&ib->dev));
	return -ENOBUFS;
}
