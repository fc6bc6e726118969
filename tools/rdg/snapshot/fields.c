// SPDX-License-Identifier: GPL-2.0
/*
 * The members of each record. Their names are part of the snapshot format.
 *
 * LAST_REQUIRED ends version 1's first set, and never changes. Structures grow
 * only at their ends, so a new member is optional without saying so.
 */
#include <string.h>

#include "snapshot/fields.h"
#include "snapshot/snapshot.h"

#define sizeof_field(member) sizeof((*(struct RECORD *)0).member)

#define NAMED_FIELD(key, member, type, ...) {			\
	.name = key,						\
	.offset = offsetof(struct RECORD, member),		\
	.size = sizeof_field(member),				\
	.kind = FIELD_##type,					\
	.last_required = offsetof(struct RECORD, LAST_REQUIRED), \
	__VA_ARGS__						\
}

#define FIELD(member, ...) NAMED_FIELD(#member, member, __VA_ARGS__)

#define RECORD rdg_info_module
#define LAST_REQUIRED version
const struct field module_fields[] = {
	FIELD(instance, INSTANCE),
	FIELD(uptime_ms, AGE),
	FIELD(protocol_min, NUMBER),
	FIELD(protocol_max, NUMBER),
	FIELD(family, NUMBER),
	FIELD(service_port, NUMBER),
	FIELD(version, TEXT),
	FIELD(flags, FLAGS, .names = &module_flag_names),
	FIELD(tcp_port, NUMBER),
	FIELD(netns, NUMBER),
	{}
};

#undef RECORD
#undef LAST_REQUIRED
#define RECORD rdg_info_connection
#define LAST_REQUIRED last_error_ms
const struct field connection_fields[] = {
	FIELD(local, ADDRESS),
	FIELD(peer, ADDRESS),
	FIELD(scope_id, NUMBER),
	FIELD(lane, NUMBER),
	FIELD(state, ENUM, .names = &state_names),
	FIELD(protocol, NUMBER),
	FIELD(device, TEXT),
	FIELD(device_port, NUMBER),
	FIELD(flags, FLAGS, .names = &connection_flag_names),
	FIELD(link_id, NUMBER),
	FIELD(qp_num, NUMBER),
	FIELD(mtu, NUMBER),
	FIELD(frame_size, NUMBER),
	FIELD(ring_depth, NUMBER, .metric = "Size of the receive ring"),
	FIELD(recv_posted, NUMBER, .metric = "Receives posted"),
	FIELD(recv_posted_min, NUMBER, .metric = "Fewest receives posted on this link",
	      .of_link = true),
	FIELD(send_credits, NUMBER, .metric = "Frames that this side may send"),
	FIELD(peer_credits, NUMBER, .metric = "Frames that the peer may send"),
	FIELD(sends_in_flight, NUMBER),
	FIELD(failed_attempts, NUMBER, .metric = "Failed attempts since a link was up"),
	FIELD(peer_instance, INSTANCE),
	FIELD(state_ms, AGE, .metric = "Time in the present state"),
	FIELD(last_heard_ms, AGE, .metric = "Time since the peer was heard"),
	FIELD(oldest_ms, AGE, .metric = "Age of the oldest unresolved datagram"),
	FIELD(queued_datagrams, NUMBER, .metric = "Datagrams waiting to be sent"),
	FIELD(queued_bytes, NUMBER, .metric = "Bytes waiting to be sent"),
	FIELD(unacked_datagrams, NUMBER, .metric = "Datagrams not yet acknowledged"),
	FIELD(unacked_bytes, NUMBER, .metric = "Bytes not yet acknowledged"),
	FIELD(sent_datagrams, TOTAL, .metric = "Datagrams acknowledged"),
	FIELD(sent_bytes, TOTAL, .metric = "Bytes acknowledged"),
	FIELD(received_datagrams, TOTAL, .metric = "Datagrams received"),
	FIELD(received_bytes, TOTAL, .metric = "Bytes received"),
	FIELD(retransmits, TOTAL, .metric = "Datagrams sent again"),
	FIELD(duplicates, TOTAL, .metric = "Duplicates dropped"),
	FIELD(attempts, TOTAL, .metric = "Attempts to connect"),
	FIELD(reconnects, TOTAL, .metric = "Links that replaced an earlier one"),
	FIELD(drops, TOTAL, .metric = "Links lost, other than idle ones"),
	FIELD(flushes, TOTAL),
	FIELD(peer_restarts, TOTAL, .metric = "Restarts of the peer"),
	FIELD(peer_restart_ms, AGE),
	FIELD(starvations, TOTAL, .metric = "Failed allocations for receives"),
	FIELD(starvation_ms, AGE),
	FIELD(unbound_sent, TOTAL, .metric = "Datagrams sent to unbound ports"),
	FIELD(unbound_sent_ms, AGE),
	FIELD(unbound_sent_port, NUMBER),
	FIELD(unbound_received, TOTAL, .metric = "Refusals for unbound ports here"),
	FIELD(unbound_received_ms, AGE),
	FIELD(unbound_received_port, NUMBER),
	FIELD(last_cause, FAULT),
	FIELD(last_error, FAULT),
	FIELD(last_error_ms, AGE),
	FIELD(moves, TOTAL, .metric = "Changes of path"),
	FIELD(peer_returns, TOTAL, .metric = "Times that an earlier instance of the peer returned"),
	FIELD(round_trips, TOTAL),
	FIELD(round_trip_age_ms, AGE, .metric = "Time since a round trip was measured"),
	FIELD(round_trip_us, NUMBER, .metric = "Smoothed round trip", .measured = true,
	      .of_link = true),
	FIELD(round_trip_worst_us, NUMBER, .metric = "Longest round trip", .measured = true),
	FIELD(round_trip_recent_us, NUMBER, .metric = "Best of the last three round trips",
	      .measured = true, .of_link = true),
	FIELD(round_trip_recent_load, NUMBER, .measured = true),
	FIELD(resend_waits, TOTAL, .metric = "Times that sends waited for a resend"),
	FIELD(resend_wait_ms, TOTAL, .metric = "Time that sends waited for resends"),
	FIELD(resend_wait_age_ms, AGE),
	FIELD(spell_age_ms, AGE),
	FIELD(spell_waits, NUMBER),
	FIELD(spell_wait_ms, NUMBER),
	FIELD(transfers, TOTAL, .metric = "Transfers of this side's that were completed"),
	FIELD(pending_transfers, NUMBER, .metric = "Transfers of this side's that have not ended"),
	FIELD(served_bytes, TOTAL, .metric = "Bytes that the peer's transfers read or wrote here"),
	FIELD(chunks, NUMBER, .metric = "Chunks of transfers that await their results"),
	FIELD(keys, NUMBER, .metric = "Memory registrations in use for transfers"),
	FIELD(send_window, NUMBER, .metric = "Long frames that may be in flight", .measured = true,
	      .of_link = true),
	FIELD(link_flags, FLAGS, .names = &link_flag_names),
	{}
};

#undef RECORD
#undef LAST_REQUIRED
#define RECORD rdg_info_path
#define LAST_REQUIRED fault
const struct field path_fields[] = {
	NAMED_FIELD("transport", name.transport, ENUM, .names = &transport_names),
	NAMED_FIELD("local", name.local, ADDRESS),
	NAMED_FIELD("peer", name.peer, ADDRESS),
	NAMED_FIELD("current", flags, BOOLEAN, .mask = RDG_PATH_CURRENT,
		    .metric = "Whether it has the link, or had the latest"),
	NAMED_FIELD("stand_in", flags, BOOLEAN, .mask = RDG_PATH_STAND_IN),
	FIELD(health, ENUM, .names = &health_names),
	FIELD(round_trip_ms, NUMBER, .metric = "Round trip of its probes"),
	FIELD(hold_ms, NUMBER, .metric = "Time it must be good for traffic to return"),
	FIELD(health_ms, AGE, .metric = "Time since its health changed"),
	FIELD(tried_ms, AGE),
	FIELD(fault, FAULT),
	{}
};

#undef RECORD
#undef LAST_REQUIRED
#define RECORD rdg_info_move
#define LAST_REQUIRED peer_cause
const struct field move_fields[] = {
	FIELD(age_ms, AGE),
	FIELD(gap_ms, AGE),
	FIELD(from, PATH),
	FIELD(to, PATH),
	FIELD(cause, FAULT),
	FIELD(peer_cause, FAULT),
	{}
};

#undef RECORD
#undef LAST_REQUIRED
#define RECORD rdg_path_name
#define LAST_REQUIRED reserved	/* it is inside others, so it cannot grow */
const struct field path_name_fields[] = {
	FIELD(transport, ENUM, .names = &transport_names),
	FIELD(local, ADDRESS),
	FIELD(peer, ADDRESS),
	{}
};

#undef RECORD
#undef LAST_REQUIRED
#define RECORD rdg_info_drop
#define LAST_REQUIRED unacked_bytes
const struct field drop_fields[] = {
	FIELD(age_ms, AGE),
	FIELD(lifetime_ms, AGE),
	FIELD(cause, FAULT),
	FIELD(peer_cause, FAULT),
	FIELD(device, TEXT),
	FIELD(link_id, NUMBER),
	FIELD(qp_num, NUMBER),
	FIELD(mtu, NUMBER),
	FIELD(ring_depth, NUMBER),
	FIELD(recv_posted, NUMBER),
	FIELD(recv_posted_min, NUMBER),
	FIELD(send_credits, NUMBER),
	FIELD(peer_credits, NUMBER),
	FIELD(sends_in_flight, NUMBER),
	FIELD(largest_in_flight, NUMBER),
	FIELD(largest_completed, NUMBER),
	FIELD(flushes, NUMBER),
	FIELD(unacked_datagrams, NUMBER),
	FIELD(unacked_bytes, NUMBER),
	FIELD(local_fault, FAULT),
	{}
};

#undef RECORD
#undef LAST_REQUIRED
#define RECORD rdg_info_stall
#define LAST_REQUIRED oldest_ms
const struct field stall_fields[] = {
	FIELD(port, NUMBER),
	FIELD(reason, ENUM, .names = &stall_names),
	FIELD(queued_bytes, NUMBER),
	FIELD(oldest_ms, AGE),
	{}
};

#undef RECORD
#undef LAST_REQUIRED
#define RECORD rdg_info_socket
#define LAST_REQUIRED failures
const struct field socket_fields[] = {
	FIELD(local, ADDRESS),
	FIELD(port, NUMBER),
	FIELD(peer, ADDRESS),
	FIELD(peer_port, NUMBER),
	FIELD(scope_id, NUMBER),
	FIELD(flags, FLAGS, .names = &socket_flag_names),
	FIELD(lane, NUMBER),
	FIELD(uid, NUMBER),
	FIELD(pid, NUMBER),
	FIELD(command, TEXT),
	FIELD(inode, NUMBER),
	FIELD(sndbuf, NUMBER),
	FIELD(rcvbuf, NUMBER),
	FIELD(waiters, NUMBER, .metric = "Connections waiting for room"),
	FIELD(reports, NUMBER),
	FIELD(send_datagrams, NUMBER),
	FIELD(send_bytes, NUMBER, .metric = "Unresolved bytes"),
	FIELD(recv_datagrams, NUMBER),
	FIELD(recv_bytes, NUMBER, .metric = "Unread bytes"),
	FIELD(unread_ms, AGE, .metric = "Time with data waiting and no read"),
	FIELD(failures, TOTAL, .metric = "Datagrams that failed"),
	FIELD(region_bytes, NUMBER, .metric = "Bytes lent to peers"),
	FIELD(regions, NUMBER, .metric = "Regions lent to peers"),
	FIELD(pinned_sends, NUMBER, .metric = "Zero-copy sends and transfers not yet completed"),
	FIELD(completions, NUMBER, .metric = "Unread completions"),
	{}
};

#undef RECORD
#undef LAST_REQUIRED
#define RECORD rdg_fault
#define LAST_REQUIRED reserved	/* it is inside others, so it cannot grow */
const struct field fault_fields[] = {
	FIELD(cause, ENUM, .names = &cause_names),
	FIELD(detail, NUMBER),
	FIELD(extra, NUMBER),
	{}
};

#undef RECORD
#undef LAST_REQUIRED
#define RECORD host
#define LAST_REQUIRED time
const struct field host_fields[] = {
	FIELD(name, TEXT),
	FIELD(kernel, TEXT),
	FIELD(time, TEXT),
	FIELD(rails, TEXT),
	FIELD(boot_id, TEXT),
	FIELD(boot_ms, AGE),
	FIELD(netns, NUMBER),
	{}
};

#undef RECORD
#undef LAST_REQUIRED
#define RECORD port
#define LAST_REQUIRED mtu
const struct field port_fields[] = {
	FIELD(device, TEXT),
	FIELD(port, NUMBER),
	FIELD(state, TEXT),
	FIELD(physical_state, TEXT),
	FIELD(link_layer, TEXT),
	FIELD(interface, TEXT),
	FIELD(mtu, NUMBER),
	FIELD(management_qp, TEXT),
	{}
};

#undef RECORD
#undef LAST_REQUIRED
#define RECORD interface
#define LAST_REQUIRED carrier
const struct field interface_fields[] = {
	FIELD(name, TEXT),
	FIELD(kind, TEXT),
	FIELD(state, TEXT),
	FIELD(mtu, NUMBER),
	FIELD(lower, TEXT),
	FIELD(master, TEXT),
	FIELD(carrier, TEXT),
	{}
};

#undef RECORD
#undef LAST_REQUIRED
#define RECORD route
#define LAST_REQUIRED hardware_address
const struct field route_fields[] = {
	FIELD(local, ADDRESS),
	FIELD(peer, ADDRESS),
	FIELD(error, NUMBER),
	FIELD(interface, TEXT),
	FIELD(mtu, NUMBER),
	FIELD(next_hop, ADDRESS),
	FIELD(neighbour, TEXT),
	FIELD(hardware_address, TEXT),
	{}
};

#undef RECORD
#undef LAST_REQUIRED
#define RECORD network
#define LAST_REQUIRED length
const struct field network_fields[] = {
	FIELD(address, ADDRESS),
	FIELD(length, NUMBER),
	{}
};

#undef RECORD
#undef LAST_REQUIRED
#define RECORD holder
#define LAST_REQUIRED state
const struct field holder_fields[] = {
	FIELD(inode, NUMBER),
	FIELD(pid, NUMBER),
	FIELD(command, TEXT),
	FIELD(state, TEXT),
	{}
};

bool field_optional(const struct field *field)
{
	return field->offset > field->last_required;
}

static __u64 lacking_bit(const struct field *fields, const struct field *field)
{
	__u64 bit = 1;

	for (; fields < field; fields++)
		bit <<= field_optional(fields);
	if (!bit)
		die("%s is beyond the 64 optional members of a record", field->name);
	return bit;
}

static __u64 lacking_bits(const void *record)
{
	__u64 bits;

	memcpy(&bits, record, sizeof(bits));
	return bits;
}

bool field_known(const struct field *fields, const struct field *field,
		 const void *record)
{
	return !field_optional(field) ||
	       !(lacking_bits(record) & lacking_bit(fields, field));
}

const struct field *field_named(const struct field *fields, const char *name)
{
	for (; fields->name; fields++)
		if (!strcmp(fields->name, name))
			return fields;
	die("no record has the member %s", name);
}

bool member_known(const struct field *fields, const char *name, const void *record)
{
	return field_known(fields, field_named(fields, name), record);
}

void field_forget(const struct field *fields, const struct field *field,
		  void *record)
{
	__u64 bits = lacking_bits(record) | lacking_bit(fields, field);

	memcpy(record, &bits, sizeof(bits));
}

const void *field_at(const struct field *field, const void *record)
{
	return (const char *)record + field->offset;
}

static __u64 load(const struct field *field, const void *record)
{
	const void *at = field_at(field, record);

	switch (field->size) {
	case sizeof(__u8):
		return *(const __u8 *)at;
	case sizeof(__u16):
		return *(const __u16 *)at;
	case sizeof(__u32):
		return *(const __u32 *)at;
	default:
		return *(const __u64 *)at;
	}
}

__u64 field_get(const struct field *field, const void *record)
{
	if (field->kind == FIELD_BOOLEAN)
		return !!(load(field, record) & field->mask);
	return load(field, record);
}

void field_set(const struct field *field, void *record, __u64 value)
{
	void *at = (char *)record + field->offset;

	if (field->kind == FIELD_BOOLEAN)
		value = (load(field, record) & ~field->mask) | (value ? field->mask : 0);
	switch (field->size) {
	case sizeof(__u8):
		*(__u8 *)at = value;
		break;
	case sizeof(__u16):
		*(__u16 *)at = value;
		break;
	case sizeof(__u32):
		*(__u32 *)at = value;
		break;
	default:
		*(__u64 *)at = value;
	}
}

const char *flags_text(const struct names *names, __u64 flags)
{
	const char *list = NULL;

	for (unsigned int bit = 0; flags; bit++, flags >>= 1)
		if (flags & 1)
			list = list ? text("%s,%s", list, name_of(names, bit))
				    : name_of(names, bit);
	return list ?: "-";
}

const char *field_text(const struct field *field, const void *record)
{
	switch (field->kind) {
	case FIELD_TEXT:
		return escaped(field_at(field, record));
	case FIELD_ADDRESS:
		return ip_text(field_at(field, record));
	case FIELD_FAULT:
		return fault_text(field_at(field, record));
	case FIELD_PATH:
		return path_text(field_at(field, record));
	case FIELD_AGE:
		return duration_text(field_get(field, record));
	case FIELD_INSTANCE:
		return text("%016llx", field_get(field, record));
	case FIELD_ENUM:
		return name_of(field->names, field_get(field, record));
	case FIELD_FLAGS:
		return flags_text(field->names, field_get(field, record));
	default:
		return text("%llu", field_get(field, record));
	}
}
