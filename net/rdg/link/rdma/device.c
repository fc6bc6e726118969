// SPDX-License-Identifier: GPL-2.0
/* RDMA devices. The removal of one fails its links. */
#include "compat.h"
#include "rc.h"

struct workqueue_struct *rdg_rdma_wq;

static LIST_HEAD(rdg_devices);
/* Guards rdg_devices and each one's links. A link's lock nests inside it. */
static DEFINE_MUTEX(rdg_devices_lock);
static DECLARE_WAIT_QUEUE_HEAD(rdg_devices_wait);

static struct ib_client rdg_client;

/*
 * Whether the device of a bound id would keep its traffic in @net. rdma_cm lets a
 * namespace bind to more than that. iWARP drivers make their sockets or find their
 * routes in the initial namespace. So does an older rxe, which would also stop the
 * connection manager's queue pair, for the whole device, when it found no route there.
 */
bool rdg_device_works_in(const struct rdma_cm_id *id, const struct net *net)
{
	if (net_eq(net, &init_net))
		return true;
#ifndef RDG_HAVE_RXE_NETNS
	if (id->device->ops.driver_id == RDMA_DRIVER_RXE)
		return false;
#endif
	return !rdma_protocol_iwarp(id->device, id->port_num);
}

/* Holds up the removal of the id's device until rdg_device_detach(). */
int rdg_device_attach(struct rdg_rc *rc)
{
	struct rdg_device *device;

	mutex_lock(&rdg_devices_lock);
	list_for_each_entry(device, &rdg_devices, node) {
		if (device->ib == rc->id->device) {
			list_add(&rc->device_node, &device->links);
			rc->device = device;
			break;
		}
	}
	mutex_unlock(&rdg_devices_lock);
	return rc->device ? 0 : -ENODEV;
}

void rdg_device_detach(struct rdg_rc *rc)
{
	mutex_lock(&rdg_devices_lock);
	list_del(&rc->device_node);
	mutex_unlock(&rdg_devices_lock);
	wake_up_all(&rdg_devices_wait);
}

static void rdg_device_event(struct ib_event_handler *handler, struct ib_event *event)
{
	switch (event->event) {
	case IB_EVENT_PORT_ERR:
		rdg_notify(0, false);
		break;
	case IB_EVENT_PORT_ACTIVE:
	case IB_EVENT_GID_CHANGE:
	case IB_EVENT_PKEY_CHANGE:
		rdg_notify(RDG_NEWS_DEVICES, true);
		break;
	default:
		break;
	}
}

static int rdg_device_add(struct ib_device *ib)
{
	struct rdg_device *device = kzalloc(sizeof(*device), GFP_KERNEL);

	if (!device)
		return -ENOMEM;
	device->ib = ib;
	device->inline_size = -1;
	mutex_init(&device->inline_lock);
	INIT_LIST_HEAD(&device->links);
	ib_set_client_data(ib, &rdg_client, device);

	mutex_lock(&rdg_devices_lock);
	list_add(&device->node, &rdg_devices);
	mutex_unlock(&rdg_devices_lock);

	INIT_IB_EVENT_HANDLER(&device->events, ib, rdg_device_event);
	ib_register_event_handler(&device->events);
	rdg_notify(RDG_NEWS_NEW_DEVICE, true);
	return 0;
}

static void rdg_device_remove(struct ib_device *ib, void *data)
{
	struct rdg_device *device = data;
	struct rdg_rc *rc;

	ib_unregister_event_handler(&device->events);
	WRITE_ONCE(device->removed, true);
	mutex_lock(&rdg_devices_lock);
	list_del(&device->node);
	list_for_each_entry(rc, &device->links, device_node) {
		rdg_link_fail(&rc->link, RDG_CAUSE_DEVICE_REMOVED, 0, 0);
		cond_resched();
	}
	mutex_unlock(&rdg_devices_lock);

	wait_event(rdg_devices_wait, list_empty_careful(&device->links));
	/* Wait until the last rdg_device_detach() has finished with the list. */
	mutex_lock(&rdg_devices_lock);
	mutex_unlock(&rdg_devices_lock);

	kfree(device);
}

static struct ib_client rdg_client = {
	.name = "rdg",
	.add = rdg_device_add,
	.remove = rdg_device_remove,
};

/**
 * rdg_rdma_init() - prepare for RDMA links, on present and future devices
 *
 * This must succeed before any RDMA link is made, and before rdg_rdma_listen().
 *
 * Context: Process context; may sleep.
 * Return: 0, or a negative errno with nothing left to undo.
 */
int rdg_rdma_init(void)
{
	int err;

	rdg_rdma_wq = alloc_workqueue("rdg_rdma", WQ_UNBOUND, 0);
	if (!rdg_rdma_wq)
		return -ENOMEM;
	err = ib_register_client(&rdg_client);
	if (err)
		destroy_workqueue(rdg_rdma_wq);
	return err;
}

/**
 * rdg_rdma_exit() - undo rdg_rdma_init()
 *
 * The listeners must be gone, and every RDMA link destroyed.
 *
 * Context: Process context; may sleep.
 */
void rdg_rdma_exit(void)
{
	ib_unregister_client(&rdg_client);
	destroy_workqueue(rdg_rdma_wq);
}
