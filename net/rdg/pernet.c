// SPDX-License-Identifier: GPL-2.0
/* The beginning and the end of rdg in a network namespace, and the settings of each one. */
#include <linux/nsproxy.h>
#include <linux/sizes.h>

#include "conn/conn.h"
#include "link/rdma/rdma.h"
#include "link/tcp/tcp.h"
#include "pernet.h"
#include "rails/rails.h"

/* Room for the rails of a thousand peers, with two IPv4 addresses each. */
#define RDG_SETTING_TEXT SZ_32K

/* Serialises changes to the settings below, in all namespaces. */
static DEFINE_MUTEX(rdg_settings_lock);
/* Set once the namespaces that existed at load are done; later ones have a creator. */
static bool rdg_pernet_ready;

/*
 * Links take memory that is capped for the whole host, so the owner of a user namespace
 * cannot allow more of them.
 */
static bool rdg_settings_may_change(void)
{
	return capable(CAP_NET_ADMIN);
}

struct rdg_opening {
	struct work_struct work;
	struct net *net;
	int err;
};

static void rdg_net_open_work(struct work_struct *work)
{
	struct rdg_opening *opening = container_of(work, struct rdg_opening, work);

	opening->err = rdg_tcp_listen(opening->net);
}

/* A socket is subject to its maker's cgroup, so a worker makes the listeners. */
static int rdg_net_open_tcp(struct net *net)
{
	struct rdg_opening opening = { .net = net };

	INIT_WORK_ONSTACK(&opening.work, rdg_net_open_work);
	schedule_work(&opening.work);
	flush_work(&opening.work);
	destroy_work_on_stack(&opening.work);
	return opening.err;
}

static int rdg_net_allow_tcp(struct rdg_net *rn, bool allow)
{
	int err = 0;

	if (allow == rn->tcp)
		return 0;
	/* It is set while the port is open, so that a request never finds TCP forbidden. */
	WRITE_ONCE(rn->tcp, true);
	if (allow)
		err = rdg_net_open_tcp(rn->net);
	else
		rdg_tcp_unlisten(rn->net);
	WRITE_ONCE(rn->tcp, allow && !err);
	return err;
}

static int rdg_sysctl_tcp(rdg_ctl_table *table, int write, void *buffer, size_t *len, loff_t *pos)
{
	struct rdg_net *rn = table->data;
	int err, value;
	struct ctl_table number = {
		.data = &value, .maxlen = sizeof(value), .extra1 = SYSCTL_ZERO, .extra2 = SYSCTL_ONE
	};

	if (write && !rdg_settings_may_change())
		return -EPERM;
	mutex_lock(&rdg_settings_lock);
	value = rn->tcp;
	err = proc_dointvec_minmax(&number, write, buffer, len, pos);
	if (write && !err)
		err = rdg_net_allow_tcp(rn, value);
	mutex_unlock(&rdg_settings_lock);
	if (write)
		rdg_conns_review(!err && value);
	return err;
}

/* A setting that is a list. @set takes all of it, or on an error nothing. */
struct rdg_list_setting {
	int (*set)(struct net *net, char *text);
	void (*show)(struct net *net, char *text, size_t size);
};

static int rdg_sysctl_list(rdg_ctl_table *table, int write, void *buffer, size_t *len, loff_t *pos)
{
	const struct rdg_list_setting *setting = table->extra1;
	struct ctl_table text = { .maxlen = RDG_SETTING_TEXT };
	struct rdg_net *rn = table->data;
	int err;

	if (write && !rdg_settings_may_change())
		return -EPERM;
	if (write && (*pos || *len >= RDG_SETTING_TEXT))
		return -EINVAL;
	text.data = kvzalloc(RDG_SETTING_TEXT, GFP_KERNEL_ACCOUNT);
	if (!text.data)
		return -ENOMEM;

	mutex_lock(&rdg_settings_lock);
	if (write) {
		/* Not proc_dostring(), which would drop all but the first line of a file. */
		memcpy(text.data, buffer, *len);
		err = setting->set(rn->net, text.data);
		*pos += *len;
	} else {
		setting->show(rn->net, text.data, RDG_SETTING_TEXT);
		err = proc_dostring(&text, write, buffer, len, pos);
	}
	mutex_unlock(&rdg_settings_lock);
	kvfree(text.data);
	if (write && !err)
		rdg_conns_review(true);
	return err;
}

static struct rdg_list_setting rdg_rails_setting = { rdg_rails_set, rdg_rails_show };
static struct rdg_list_setting rdg_peers_setting = { rdg_peer_rails_set, rdg_peer_rails_show };

static const struct ctl_table rdg_net_table[] = {
	{ .procname = "tcp", .mode = 0644, .proc_handler = rdg_sysctl_tcp },
	{ .procname = "rails", .mode = 0644, .proc_handler = rdg_sysctl_list,
	  .extra1 = &rdg_rails_setting },
	{ .procname = "peer_rails", .mode = 0644, .proc_handler = rdg_sysctl_list,
	  .extra1 = &rdg_peers_setting },
	{}
};

static int rdg_net_add_settings(struct net *net)
{
	struct ctl_table *table = kmemdup(rdg_net_table, sizeof(rdg_net_table), GFP_KERNEL);
	size_t i, count = ARRAY_SIZE(rdg_net_table) - 1;
	struct rdg_net *rn = rdg_net(net);

	if (!table)
		return -ENOMEM;
	for (i = 0; i < count; i++)
		table[i].data = rn;
	rn->sysctls = register_net_sysctl_sz(net, "net/rdg", table, count);
	if (rn->sysctls)
		return 0;
	kfree(table);
	return -ENOMEM;
}

static void rdg_net_remove_settings(struct rdg_net *rn)
{
	const struct ctl_table *table = rn->sysctls->ctl_table_arg;

	unregister_net_sysctl_table(rn->sysctls);
	kfree(table);
}

static void rdg_net_stop(struct net *net)
{
	rdg_net_allow_tcp(rdg_net(net), false);
	rdg_rdma_net_stop(net);
	rdg_conns_destroy(net);
	rdg_rdma_net_exit(net);
}

static int __net_init rdg_net_init(struct net *net)
{
	struct rdg_net *rn = rdg_net(net);
	int err;

	rn->net = net;
	mutex_init(&rn->lock);
	INIT_LIST_HEAD(&rn->sockets);
	rn->counters = alloc_percpu(struct rdg_counters);
	if (!rn->counters)
		return -ENOMEM;
	err = rdg_rails_net_init(net);
	if (err)
		goto free_counters;
	err = rdg_rdma_net_init(net);
	if (err)
		goto exit_rails;

	if (READ_ONCE(rdg_pernet_ready))
		err = rdg_net_allow_tcp(rn, READ_ONCE(rdg_net(current->nsproxy->net_ns)->tcp));
	err = err ?: rdg_net_add_settings(net);
	if (!err)
		return 0;

	rdg_net_stop(net);
exit_rails:
	rdg_rails_net_exit(net);
free_counters:
	free_percpu(rn->counters);
	return err;
}

/* No socket is left, because each holds a reference to its namespace and to the module. */
static void __net_exit rdg_net_exit(struct net *net)
{
	rdg_net_remove_settings(rdg_net(net));
	rdg_net_stop(net);
	rdg_rails_net_exit(net);
	free_percpu(rdg_net(net)->counters);
}

static struct pernet_operations rdg_net_ops = {
	.init = rdg_net_init,
	.exit = rdg_net_exit,
	.id = &rdg_net_id,
	.size = sizeof(struct rdg_net),
};

int rdg_pernet_init(void)
{
	int err = register_pernet_subsys(&rdg_net_ops);

	WRITE_ONCE(rdg_pernet_ready, true);
	return err;
}

void rdg_pernet_exit(void)
{
	unregister_pernet_subsys(&rdg_net_ops);
}
