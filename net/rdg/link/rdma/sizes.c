// SPDX-License-Identifier: GPL-2.0
/* How large a link's frames and rings are, on a given device. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/sizes.h>

#include "rc.h"
#include "sysctl.h"

/* No link is made smaller than this to save bounce buffers. */
#define RDG_LIGHT_FRAME		SZ_4K
#define RDG_LIGHT_DEPTH		8
#define RDG_LIGHT_SENDS		2

/* What all links keep mapped through bounce buffers, in bytes. */
static u64 rdg_bounced;
static DEFINE_SPINLOCK(rdg_bounced_lock);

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

static u32 rdg_sizes_send_depth(const struct rdg_rc *rc, const struct rdg_hello *hello)
{
	struct ib_device *ib = rc->id->device;
	u32 depth = rdg_frames_for(rdg_sysctl(send_depth), hello->frame_size, RDG_SEND_DEPTH_MAX);

	if (rdg_device_bounces(ib))
		depth = min_t(u32, depth, max(hello->depth / 4, RDG_LIGHT_SENDS));
	return min_t(u32, depth, ib->attrs.max_qp_wr - rdg_extra_send_slots(rc));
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

static u64 rdg_bounce_budget(void)
{
	return (u64)rdg_sysctl(max_bounce_kbytes) * SZ_1K;
}

/* Changes what the link counts for. Returns false, and counts nothing, if that is too much. */
static bool rdg_bounce_charge(struct rdg_rc *rc, u32 bytes)
{
	bool fits;

	lockdep_assert_held(&rdg_bounced_lock);
	rdg_bounced -= rc->bounced;
	fits = rdg_bounced + bytes <= rdg_bounce_budget();
	rc->bounced = fits ? bytes : 0;
	rdg_bounced += rc->bounced;
	return fits;
}

/*
 * A link may have a quarter of what is left of the first half of the budget. So the
 * first few are full, later ones ever smaller, and the second half serves as many
 * light links as it can. The share is taken at once, since many may be dialling.
 */
static void rdg_bounce_reserve(struct rdg_rc *rc, struct rdg_hello *hello)
{
	s64 share;

	spin_lock(&rdg_bounced_lock);
	share = (s64)(rdg_bounce_budget() / 2 - (rdg_bounced - rc->bounced)) >> 2;
	while (rdg_sizes_mapped(rc, hello) > share && rdg_sizes_halve(hello))
		continue;
	rdg_bounce_charge(rc, rdg_sizes_mapped(rc, hello));
	spin_unlock(&rdg_bounced_lock);
}

/*
 * Lowers @hello to what the device and the path allow. A receive is made of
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
	if (rdg_device_bounces(ib))
		rdg_bounce_reserve(rc, hello);
}

/* Sizes the rings for @terms. Returns 0, or -ENOBUFS if no bounce buffers are left. */
int rdg_sizes_apply(struct rdg_rc *rc, const struct rdg_hello *terms)
{
	struct ib_device *ib = rc->id->device;
	bool fits;

	rc->recv.depth = terms->depth;
	rc->recv.nr_pages = DIV_ROUND_UP(terms->frame_size, PAGE_SIZE);
	rc->recv.page_len = rdg_recv_page_len(terms->frame_size);
	rc->send.depth = rdg_sizes_send_depth(rc, terms);
	rc->send.buf_size = terms->frame_size;
	rc->send.max_sges = min_t(u32, ib->attrs.max_send_sge, RDG_FRAME_PIECES);
	if (!rdg_device_bounces(ib))
		return 0;

	/* With one piece, all of a frame is copied into its slot, and nothing more is mapped. */
	rc->send.max_sges = 1;
	spin_lock(&rdg_bounced_lock);
	fits = rdg_bounce_charge(rc, rdg_sizes_mapped(rc, terms));
	spin_unlock(&rdg_bounced_lock);
	if (fits)
		return 0;
	pr_warn_once("%s: no room for another link in net.rdg.max_bounce_kbytes\n",
		     dev_name(&ib->dev));
	return -ENOBUFS;
}

/* The link has unmapped everything, or never mapped anything. */
void rdg_sizes_release(struct rdg_rc *rc)
{
	if (!rc->bounced)
		return;
	spin_lock(&rdg_bounced_lock);
	rdg_bounce_charge(rc, 0);
	spin_unlock(&rdg_bounced_lock);
}
