// SPDX-License-Identifier: GPL-2.0
/* The drivers that strict mode imitates, and turning it on and off. */
#include "strict.h"

#include <linux/debugfs.h>
#include <linux/module.h>

/* Where a driver has several kinds of adapter, this is the one with the lowest limits. */
static const struct rdg_strict_profile rdg_strict_profiles[] = {
	{
		.name = "mlx5", .send_sges = 30, .recv_sges = 32, .max_wr = 32768,
		.max_inline = 476, .granted_inline = 476, .ack_delay = 15,
	}, {
		.name = "irdma", .send_sges = 3, .recv_sges = 3, .max_wr = 895, .max_inline = 48,
		.dials_on = true, .refused = -ECONNRESET,
	}, {
		.name = "bnxt_re", .driver_id = RDMA_DRIVER_BNXT_RE, .send_sges = 6, .recv_sges = 6,
		.max_wr = 32768, .max_inline = 96, .breaks_inline = true, .ack_delay = 16,
	}, {
		.name = "qedr", .send_sges = 4, .recv_sges = 4, .max_wr = 8192, .max_inline = 256,
		.ack_delay = 15, .refused = -ECONNRESET, .timed_out = -EBUSY,
	}, {
		.name = "erdma", .send_sges = 6, .recv_sges = 1, .max_wr = 8192, .max_inline = 96,
		.refuses_ipv6 = true,
	}, {
		.name = "confidential", .send_sges = 30, .recv_sges = 32, .max_wr = 32768,
		.max_inline = 476, .ack_delay = 15, .scarce = true,
	},
};

static char *rdg_strict_name;
module_param_named(strict, rdg_strict_name, charp, 0444);
MODULE_PARM_DESC(strict, "For tests: the driver whose limits and habits to impose");

const struct rdg_strict_profile *rdg_strict_profile;
struct rdg_strict_state rdg_strict;

static struct dentry *rdg_strict_dir;
static struct ib_client rdg_strict_client;

/* The device's own driver id stays, because rxe finds the device of each packet by it. */
static int rdg_strict_disguise(struct ib_device *ib)
{
	const struct rdg_strict_profile *profile = rdg_strict_profile;
	struct ib_device_attr *saved = kmemdup(&ib->attrs, sizeof(*saved), GFP_KERNEL);

	if (!saved)
		return -ENOMEM;
	ib_set_client_data(ib, &rdg_strict_client, saved);

	ib->attrs.max_send_sge = min_t(u32, ib->attrs.max_send_sge, profile->send_sges);
	ib->attrs.max_recv_sge = min_t(u32, ib->attrs.max_recv_sge, profile->recv_sges);
	ib->attrs.max_qp_wr = min_t(u32, ib->attrs.max_qp_wr, profile->max_wr);
	ib->attrs.local_ca_ack_delay = profile->ack_delay;
	return 0;
}

static void rdg_strict_unmask(struct ib_device *ib, void *data)
{
	struct ib_device_attr *saved = data;

	ib->attrs = *saved;
	kfree(saved);
}

enum rdma_driver_id rdg_strict_driver_id(const struct ib_device *ib)
{
	return (rdg_strict_profile ? rdg_strict_profile->driver_id : 0) ?: ib->ops.driver_id;
}

static struct ib_client rdg_strict_client = {
	.name = "rdg_strict",
	.add = rdg_strict_disguise,
	.remove = rdg_strict_unmask,
};

static void rdg_strict_publish(void)
{
	struct dentry *dir = debugfs_create_dir("rdg_strict", NULL);

	debugfs_create_bool("omit_sync_for_cpu", 0600, dir, &rdg_strict.omit_sync_for_cpu);
	debugfs_create_bool("omit_sync_for_device", 0600, dir, &rdg_strict.omit_sync_for_device);
	debugfs_create_bool("omit_unmap", 0600, dir, &rdg_strict.omit_unmap);
	debugfs_create_bool("omit_signal", 0600, dir, &rdg_strict.omit_signal);
	debugfs_create_bool("fail_maps", 0600, dir, &rdg_strict.fail_maps);
	debugfs_create_bool("hold_dials", 0600, dir, &rdg_strict.hold_dials);
	debugfs_create_atomic_t("held_dials", 0400, dir, &rdg_strict.held_dials);
	debugfs_create_atomic_t("maps", 0400, dir, &rdg_strict.maps);
	debugfs_create_atomic_t("failed_maps", 0400, dir, &rdg_strict.failed_maps);
	debugfs_create_atomic_t("mapped_bytes", 0400, dir, &rdg_strict.mapped_bytes);
	debugfs_create_atomic_t("inline_refusals", 0400, dir, &rdg_strict.inline_refusals);
	debugfs_create_atomic_t("ack_timeout", 0400, dir, &rdg_strict.ack_timeout);
	rdg_strict_dir = dir;
}

static int rdg_strict_init(void)
{
	unsigned int i;
	int err;

	for (i = 0; i < ARRAY_SIZE(rdg_strict_profiles); i++)
		if (!strcmp(rdg_strict_name, rdg_strict_profiles[i].name))
			rdg_strict_profile = &rdg_strict_profiles[i];
	if (!rdg_strict_profile) {
		pr_err("strict mode has no profile called %s\n", rdg_strict_name);
		return -EINVAL;
	}

	err = rdg_strict_dma_init();
	if (err)
		return err;
	err = ib_register_client(&rdg_strict_client);
	if (err)
		rdg_strict_dma_exit();
	else
		rdg_strict_publish();
	return err;
}

static void rdg_strict_exit(void)
{
	if (!rdg_strict_profile)
		return;
	debugfs_remove(rdg_strict_dir);
	ib_unregister_client(&rdg_strict_client);
	rdg_strict_dma_exit();
}

/* Clients hear of a device in the order of their registration, so rdg sees only the disguise. */
int rdg_strict_register_client(struct ib_client *client)
{
	int err = rdg_strict_name ? rdg_strict_init() : 0;

	if (err)
		return err;
	err = ib_register_client(client);
	if (err)
		rdg_strict_exit();
	return err;
}

void rdg_strict_unregister_client(struct ib_client *client)
{
	ib_unregister_client(client);
	rdg_strict_exit();
}
