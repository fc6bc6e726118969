// SPDX-License-Identifier: GPL-2.0
/* net.rdg.lane_tos: the administrator's choice of a class of service for each lane. */
#include <linux/slab.h>
#include <linux/string.h>
#include <net/inet_ecn.h>

#include "lanes.h"

#define RDG_NR_LANES	256
/* Room for every lane in the longest usual spelling, "0xff:0xfc, ". */
#define RDG_LANES_TEXT	3072
#define RDG_LANE_MAPPED	0x100

struct rdg_lanes {
	u16 tos[RDG_NR_LANES];	/* with RDG_LANE_MAPPED, or else 0 */
};

static struct rdg_lanes rdg_lanes;
/* Keeps the list whole for its readers and writers. A dial reads one entry, without it. */
static DEFINE_MUTEX(rdg_lanes_lock);

/**
 * rdg_lane_tos() - look up the class that the administrator has given a lane
 * @lane: the lane
 *
 * Context: Any.
 * Return: a TOS byte without ECN bits, or -ENOENT if the lane is not listed.
 */
int rdg_lane_tos(u8 lane)
{
	u16 entry = READ_ONCE(rdg_lanes.tos[lane]);

	return entry ? entry & ~RDG_LANE_MAPPED : -ENOENT;
}

static int rdg_lanes_parse(struct rdg_lanes *lanes, char *text)
{
	char *pair, *name;
	u8 lane, tos;

	while ((pair = strsep(&text, " \t\r,"))) {
		if (!*pair)
			continue;
		name = strsep(&pair, ":");
		if (!pair || kstrtou8(name, 0, &lane) || kstrtou8(pair, 0, &tos) ||
		    tos & INET_ECN_MASK || lanes->tos[lane])
			return -EINVAL;
		lanes->tos[lane] = RDG_LANE_MAPPED | tos;
	}
	return 0;
}

static int rdg_lanes_store(char *text)
{
	struct rdg_lanes lanes = {};
	int lane, err = rdg_lanes_parse(&lanes, text);

	for (lane = 0; !err && lane < RDG_NR_LANES; lane++)
		WRITE_ONCE(rdg_lanes.tos[lane], lanes.tos[lane]);
	return err;
}

static void rdg_lanes_show(char *text)
{
	int lane, len = 0;

	for (lane = 0; lane < RDG_NR_LANES; lane++)
		if (rdg_lane_tos(lane) >= 0)
			len += scnprintf(text + len, RDG_LANES_TEXT - len, "%s%d:%d",
					 len ? " " : "", lane, rdg_lane_tos(lane));
}

/* The sysctl's handler. A write replaces the whole list, or on an error nothing. */
int rdg_lanes_sysctl(rdg_ctl_table *table, int write, void *buffer, size_t *len, loff_t *pos)
{
	struct ctl_table text = { .maxlen = RDG_LANES_TEXT };
	int err;

	/* proc_dostring() would cut a list short, or take the tail of one for the whole. */
	if (write && (*pos || *len >= RDG_LANES_TEXT))
		return -EINVAL;
	text.data = kzalloc(RDG_LANES_TEXT, GFP_KERNEL);
	if (!text.data)
		return -ENOMEM;

	mutex_lock(&rdg_lanes_lock);
	if (!write)
		rdg_lanes_show(text.data);
	err = proc_dostring(&text, write, buffer, len, pos);
	if (!err && write)
		err = rdg_lanes_store(text.data);
	mutex_unlock(&rdg_lanes_lock);
	kfree(text.data);
	return err;
}
