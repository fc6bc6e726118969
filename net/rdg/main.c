// SPDX-License-Identifier: GPL-2.0
/* Loading and unloading. Documentation/architecture.rst describes the layers. */
#include <linux/jiffies.h>
#include <linux/module.h>
#include <linux/random.h>

#include "conn/conn.h"
#include "link/rdma/rdma.h"
#include "params.h"
#include "queue/port.h"
#include "sock/sock.h"
#include "sysctl.h"
#include "version.h"

unsigned short rdg_family __ro_after_init = AF_RDG;
module_param_named(family, rdg_family, ushort, 0444);
MODULE_PARM_DESC(family, "Address family number (default 18)");

unsigned short rdg_service_port __ro_after_init = 18640;
module_param_named(port, rdg_service_port, ushort, 0444);
MODULE_PARM_DESC(port, "rdma_cm service port, the same on all hosts (default 18640)");

bool rdg_rds_compat __ro_after_init;
module_param_named(rds_compat, rdg_rds_compat, bool, 0444);
MODULE_PARM_DESC(rds_compat, "Also serve AF_RDS sockets (default no)");

u64 rdg_instance __ro_after_init;
u64 rdg_loaded_at __ro_after_init;

static int __net_init rdg_net_init(struct net *net)
{
	struct rdg_net *rn = rdg_net(net);

	mutex_init(&rn->lock);
	INIT_LIST_HEAD(&rn->sockets);
	rn->counters = alloc_percpu(struct rdg_counters);
	return rn->counters ? 0 : -ENOMEM;
}

/* No socket is left, because each holds a reference to its namespace and to the module. */
static void __net_exit rdg_net_exit(struct net *net)
{
	rdg_conns_destroy(net);
	free_percpu(rdg_net(net)->counters);
}

static struct pernet_operations rdg_net_ops = {
	.init = rdg_net_init,
	.exit = rdg_net_exit,
	.id = &rdg_net_id,
	.size = sizeof(struct rdg_net),
};

static int rdg_pernet_init(void)
{
	return register_pernet_subsys(&rdg_net_ops);
}

static void rdg_pernet_exit(void)
{
	unregister_pernet_subsys(&rdg_net_ops);
}

static int rdg_listen_init(void)
{
	static const struct rdg_rdma_user user = {
		.request = rdg_conn_request,
		.network_changed = rdg_conns_review,
	};

	return rdg_rdma_listen(&user);
}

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
	{ rdg_rdma_init, rdg_rdma_exit },
	{ rdg_conns_init, rdg_conns_exit },
	{ rdg_pernet_init, rdg_pernet_exit },
	{ rdg_listen_init, rdg_rdma_unlisten },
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
