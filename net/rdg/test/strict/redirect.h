/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Kbuild includes this ahead of each file of link/rdma/, so that those files call
 * strict mode in place of the RDMA core without knowing of it.
 */
#include "strict.h"

#define ib_register_client		rdg_strict_register_client
#define ib_unregister_client		rdg_strict_unregister_client
#define rdg_driver_id			rdg_strict_driver_id

#define ib_uses_virt_dma		rdg_strict_uses_virt_dma
#define dma_max_mapping_size		rdg_strict_max_mapping_size
#define ib_dma_map_page			rdg_strict_map_page
#define ib_dma_map_single		rdg_strict_map_single
#define ib_dma_mapping_error		rdg_strict_mapping_error
#define ib_dma_unmap_page		rdg_strict_unmap
#define ib_dma_unmap_single		rdg_strict_unmap
#define ib_dma_map_sg			rdg_strict_map_sg
#define ib_dma_unmap_sg			rdg_strict_unmap_sg
#define ib_dma_sync_single_for_cpu	rdg_strict_sync_for_cpu
#define ib_dma_sync_single_for_device	rdg_strict_sync_for_device

#define rdma_create_qp			rdg_strict_create_qp
#define ib_destroy_qp			rdg_strict_destroy_qp
#define ib_drain_qp			rdg_strict_drain_qp
#define ib_post_send			rdg_strict_post_send
#define ib_post_recv			rdg_strict_post_recv

#define rdma_listen			rdg_strict_listen
#define rdma_connect			rdg_strict_connect
#define rdma_accept			rdg_strict_accept
#define rdma_destroy_id			rdg_strict_destroy_id
