// SPDX-License-Identifier: GPL-2.0
/*
 * Real DMA mappings for a device that has none.
 *
 * rxe and siw take a DMA address for a kernel pointer. Here each buffer is mapped for
 * a platform device, which swiotlb=force makes bounce, and they are given a pointer
 * to the bounce buffer. So they see only what rdg has synced, rdg sees only what it
 * has synced back, and CONFIG_DMA_API_DEBUG watches every call.
 */
#include "strict.h"

#include <linux/io.h>
#include <linux/platform_device.h>
#include <linux/xarray.h>

/* Without an IOMMU, @start is also a physical address. */
struct rdg_strict_mapping {
	dma_addr_t start;
	size_t size;
	enum dma_data_direction dir;
	bool cpu_owns;
};

static struct platform_device *rdg_strict_device;
/* Indexed by the last byte of each, so that any address finds the mapping that holds it. */
static DEFINE_XARRAY_FLAGS(rdg_strict_mappings, XA_FLAGS_LOCK_BH);

static dma_addr_t rdg_strict_bus_address(u64 addr)
{
	return addr == DMA_MAPPING_ERROR ? addr : virt_to_phys((void *)(uintptr_t)addr);
}

/* The caller must be what keeps the mapping alive, as rdg is for those that it uses. */
static struct rdg_strict_mapping *rdg_strict_find(u64 addr, size_t size,
						  enum dma_data_direction dir, const char *use)
{
	struct rdg_strict_mapping *mapping = NULL;
	unsigned long start, last;

	if (virt_addr_valid((void *)(uintptr_t)addr)) {
		start = rdg_strict_bus_address(addr);
		last = start;
		xa_lock_bh(&rdg_strict_mappings);
		mapping = xa_find(&rdg_strict_mappings, &last, ULONG_MAX, XA_PRESENT);
		if (mapping && (start < mapping->start || start + size - 1 > last ||
				dir != mapping->dir))
			mapping = NULL;
		xa_unlock_bh(&rdg_strict_mappings);
	}
	if (!mapping)
		rdg_strict_violation("%s of %zu bytes that are not mapped that way", use, size);
	return mapping;
}

/* Checks an entry of a request that is about to be posted. */
void rdg_strict_check_sge(const struct ib_sge *sge, enum dma_data_direction dir)
{
	struct rdg_strict_mapping *mapping;

	/* Some adapters read a length of 0 as 2 GiB. */
	if (!sge->length) {
		rdg_strict_violation("post of an empty entry");
		return;
	}
	mapping = rdg_strict_find(sge->addr, sge->length, dir, "post");
	if (mapping && mapping->cpu_owns)
		rdg_strict_violation("post of a buffer without a sync for the device");
}

bool rdg_strict_uses_virt_dma(struct ib_device *ib)
{
	return rdg_strict_profile ? !rdg_strict_profile->scarce : ib_uses_virt_dma(ib);
}

size_t rdg_strict_max_mapping_size(struct device *dev)
{
	return dma_max_mapping_size(rdg_strict_profile ? &rdg_strict_device->dev : dev);
}

static u64 rdg_strict_map(struct page *page, unsigned long offset, size_t size,
			  enum dma_data_direction dir, unsigned long attrs)
{
	struct device *dev = &rdg_strict_device->dev;
	struct rdg_strict_mapping *mapping;
	dma_addr_t start;

	mapping = kmalloc(sizeof(*mapping), GFP_ATOMIC | __GFP_NOWARN);
	if (!mapping)
		return DMA_MAPPING_ERROR;
	/* Whether it failed is for rdg to ask, and the DMA API's checker notes if it does not. */
	start = dma_map_page_attrs(dev, page, offset, size, dir, attrs);
	if (start == DMA_MAPPING_ERROR)
		goto free;
	*mapping = (struct rdg_strict_mapping){ start, size, dir };
	if (xa_insert_bh(&rdg_strict_mappings, start + size - 1, mapping,
			 GFP_ATOMIC | __GFP_NOWARN))
		goto unmap;
	atomic_inc(&rdg_strict.maps);
	atomic_add(size, &rdg_strict.mapped_bytes);
	return (uintptr_t)phys_to_virt(start);

unmap:
	if (!dma_mapping_error(dev, start))
		dma_unmap_page(dev, start, size, dir);
free:
	kfree(mapping);
	return DMA_MAPPING_ERROR;
}

u64 rdg_strict_map_page(struct ib_device *ib, struct page *page, unsigned long offset, size_t size,
			enum dma_data_direction dir)
{
	if (!rdg_strict_profile)
		return ib_dma_map_page(ib, page, offset, size, dir);
	if (dir == DMA_TO_DEVICE && READ_ONCE(rdg_strict.fail_maps)) {
		atomic_inc(&rdg_strict.failed_maps);
		return DMA_MAPPING_ERROR;
	}
	return rdg_strict_map(page, offset, size, dir, 0);
}

u64 rdg_strict_map_single(struct ib_device *ib, void *buf, size_t size,
			  enum dma_data_direction dir)
{
	if (!rdg_strict_profile)
		return ib_dma_map_single(ib, buf, size, dir);
	return rdg_strict_map(virt_to_page(buf), offset_in_page(buf), size, dir, 0);
}

int rdg_strict_mapping_error(struct ib_device *ib, u64 addr)
{
	if (!rdg_strict_profile)
		return ib_dma_mapping_error(ib, addr);
	return dma_mapping_error(&rdg_strict_device->dev, rdg_strict_bus_address(addr));
}

static void rdg_strict_forget(struct rdg_strict_mapping *mapping)
{
	xa_erase_bh(&rdg_strict_mappings, mapping->start + mapping->size - 1);
	atomic_sub(mapping->size, &rdg_strict.mapped_bytes);
	kfree(mapping);
}

void rdg_strict_unmap(struct ib_device *ib, u64 addr, size_t size, enum dma_data_direction dir)
{
	struct rdg_strict_mapping *mapping;

	if (!rdg_strict_profile) {
		ib_dma_unmap_page(ib, addr, size, dir);
		return;
	}
	if (dir == DMA_TO_DEVICE && READ_ONCE(rdg_strict.omit_unmap))
		return;
	mapping = rdg_strict_find(addr, size, dir, "unmap");
	if (!mapping)
		return;
	rdg_strict_forget(mapping);
	dma_unmap_page(&rdg_strict_device->dev, rdg_strict_bus_address(addr), size, dir);
}

void rdg_strict_unmap_sg(struct ib_device *ib, struct scatterlist *list, int count,
			 enum dma_data_direction dir)
{
	struct scatterlist *sg;
	int i;

	if (!rdg_strict_profile) {
		ib_dma_unmap_sg(ib, list, count, dir);
		return;
	}
	for_each_sg(list, sg, count, i)
		rdg_strict_unmap(ib, sg_dma_address(sg), sg->length, dir);
}

/*
 * These are programs' ranges, of which two can share a cache line. rdg maps them only for coherent
 * devices, so the attribute keeps the DMA API's checker from objecting. They still bounce.
 */
int rdg_strict_map_sg(struct ib_device *ib, struct scatterlist *list, int count,
		      enum dma_data_direction dir)
{
	struct scatterlist *sg;
	int i;

	if (!rdg_strict_profile)
		return ib_dma_map_sg(ib, list, count, dir);
	for_each_sg(list, sg, count, i) {
		sg_dma_address(sg) = rdg_strict_map(sg_page(sg), sg->offset, sg->length, dir,
						    DMA_ATTR_SKIP_CPU_SYNC);
		sg_dma_len(sg) = sg->length;
		if (rdg_strict_mapping_error(ib, sg_dma_address(sg))) {
			rdg_strict_unmap_sg(ib, list, i, dir);
			return 0;
		}
	}
	return count;
}

/* Returns whether the buffer is mapped. Syncs must alternate, or one of them is missing. */
static bool rdg_strict_hand_over(u64 addr, size_t size, enum dma_data_direction dir, bool to_cpu)
{
	struct rdg_strict_mapping *mapping = rdg_strict_find(addr, size, dir, "sync");

	if (!mapping)
		return false;
	if (mapping->cpu_owns == to_cpu)
		rdg_strict_violation("use of a buffer without a sync for the %s",
				     to_cpu ? "device" : "CPU");
	mapping->cpu_owns = to_cpu;
	return true;
}

void rdg_strict_sync_for_cpu(struct ib_device *ib, u64 addr, size_t size,
			     enum dma_data_direction dir)
{
	if (!rdg_strict_profile) {
		ib_dma_sync_single_for_cpu(ib, addr, size, dir);
		return;
	}
	if (dir == DMA_FROM_DEVICE && READ_ONCE(rdg_strict.omit_sync_for_cpu))
		return;
	if (rdg_strict_hand_over(addr, size, dir, true))
		dma_sync_single_for_cpu(&rdg_strict_device->dev, rdg_strict_bus_address(addr),
					size, dir);
}

void rdg_strict_sync_for_device(struct ib_device *ib, u64 addr, size_t size,
				enum dma_data_direction dir)
{
	if (!rdg_strict_profile) {
		ib_dma_sync_single_for_device(ib, addr, size, dir);
		return;
	}
	if (dir == DMA_TO_DEVICE && READ_ONCE(rdg_strict.omit_sync_for_device))
		return;
	if (rdg_strict_hand_over(addr, size, dir, false))
		dma_sync_single_for_device(&rdg_strict_device->dev, rdg_strict_bus_address(addr),
					   size, dir);
}

int rdg_strict_dma_init(void)
{
	rdg_strict_device = platform_device_register_full(&(struct platform_device_info){
		.name = "rdg_strict", .id = PLATFORM_DEVID_NONE, .dma_mask = DMA_BIT_MASK(64),
	});
	if (IS_ERR(rdg_strict_device))
		return PTR_ERR(rdg_strict_device);
	/* A bounce buffer then lies in its page as the original does, which a key needs. */
	dma_set_min_align_mask(&rdg_strict_device->dev, PAGE_SIZE - 1);
	if (dma_max_mapping_size(&rdg_strict_device->dev) != SIZE_MAX)
		return 0;
	pr_err("strict mode needs a kernel that was booted with swiotlb=force\n");
	platform_device_unregister(rdg_strict_device);
	return -EOPNOTSUPP;
}

/* Takes back what was left mapped, so that the next test has all bounce buffers. */
void rdg_strict_dma_exit(void)
{
	struct rdg_strict_mapping *mapping;
	unsigned long last;

	if (!xa_empty(&rdg_strict_mappings))
		rdg_strict_violation("%d bytes were never unmapped",
				     atomic_read(&rdg_strict.mapped_bytes));
	xa_for_each(&rdg_strict_mappings, last, mapping) {
		dma_unmap_page_attrs(&rdg_strict_device->dev, mapping->start, mapping->size,
				     mapping->dir, DMA_ATTR_SKIP_CPU_SYNC);
		rdg_strict_forget(mapping);
	}
	platform_device_unregister(rdg_strict_device);
}
