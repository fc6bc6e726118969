// SPDX-License-Identifier: GPL-2.0
/* Loading and unloading. Documentation/architecture.rst describes the layers. */
#include <linux/jiffies.h>
#include <linux/module.h>
#include <linux/random.h>

#include "conn/conn.h"
#include "link/rdma/rdma.h"
#include "link/tcp/tcp.h"
#include "params.h"
#include "pernet.h"
#include "queue/region.h"
#include "sock/sock.h"
#include "sysctl.h"
#include "version.h"

unsigned short rdg_family __ro_after_init = AF_RDG;
module_param_named(family, rdg_family, ushort, 0444);
MODULE_PARM_DESC(family, "Address family number (default 18)");

unsigned short rdg_service_port __ro_after_init = 18640;
module_param_named(port, rdg_service_port, ushort, 0444);
MODULE_PARM_DESC(port, "rdma_cm service port, the same on all hosts (default 18640)");

unsigned short rdg_tcp_port __ro_after_init = 18641;
module_param_named(tcp_port, rdg_tcp_port, ushort, 0444);
MODULE_PARM_DESC(tcp_port, "TCP port for net.rdg.tcp=1, the same on all hosts (default 18641)");

bool rdg_rds_compat __ro_after_init;
module_param_named(rds_compat, rdg_rds_compat, bool, 0444);
MODULE_PARM_DESC(rds_compat, "Also serve AF_RDS sockets (default no)");

u64 rdg_instance __ro_after_init;
u64 rdg_loaded_at __ro_after_init;

static const struct rdg_link_user rdg_conns_as_link_user = {
	.request = rdg_conn_request,
	.network_changed = rdg_conns_review,
	.has_backlog = rdg_conns_have_backlog,
};

/*
 * The stages of loading, in order. Each depends only on earlier ones, and the last
 * two let in requests from peers and from programs.
 */
static const struct {
	int (*init)(void);
	void (*exit)(void);
} rdg_stages[] = {
	{ rdg_sysctl_init, rdg_sysctl_exit },
	{ rdg_ports_init, rdg_ports_exit },
	{ rdg_regions_init, rdg_regions_exit },
	{ rdg_buffers_init, rdg_buffers_exit },
	{ rdg_rdma_init, rdg_rdma_exit },
	{ rdg_tcp_init, rdg_tcp_exit },
	{ rdg_conns_init, rdg_conns_exit },
	{ rdg_pernet_init, rdg_pernet_exit },
	{ rdg_rdma_listen, rdg_rdma_unlisten },
	{ rdg_sockets_init, rdg_sockets_exit },
};

static void rdg_unwind(unsigned int stages)
{
	while (stages--)
		rdg_stages[stages].exit();
}

static int __init rdg_init(void)
{
	unsigned int i;
	int err;

	rdg_instance = get_random_u64() ?: 1;
	rdg_loaded_at = get_jiffies_64();
	rdg_link_user = &rdg_conns_as_link_user;

	for (i = 0; i < ARRAY_SIZE(rdg_stages); i++) {
		err = rdg_stages[i].init();
		if (err) {
			rdg_unwind(i);
			return err;
		}
	}
	return 0;
}

static void __exit rdg_exit(void)
{
	rdg_unwind(ARRAY_SIZE(rdg_stages));
}

module_init(rdg_init);
module_exit(rdg_exit);

/* There is no net-pf alias: it would let any user load the module. */
MODULE_DESCRIPTION("Reliable datagrams over RDMA");
MODULE_LICENSE("GPL");
MODULE_VERSION(RDG_VERSION);
