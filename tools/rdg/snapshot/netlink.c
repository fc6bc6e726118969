// SPDX-License-Identifier: GPL-2.0
/* Asking the kernel for interfaces, routes, neighbours and management queue pairs. */
#include <errno.h>
#include <net/if.h>
#include <string.h>

#include <libmnl/libmnl.h>
#include <linux/if.h>
#include <linux/if_link.h>
#include <linux/rtnetlink.h>
#include <rdma/rdma_netlink.h>

#include "snapshot/network.h"
#include "snapshot/survey.h"

/* More than the highest type of any attribute that is used here. */
#define MAX_ATTRIBUTES	128
#define MESSAGE_SIZE	32768

struct attributes {
	const struct nlattr *at[MAX_ATTRIBUTES];
};

struct channel {
	struct mnl_socket *socket;
	char request[256];
};

static bool channel_open(struct channel *channel, int bus)
{
	channel->socket = mnl_socket_open(bus);
	return channel->socket;
}

static struct nlmsghdr *request(struct channel *channel, __u16 type, bool dump)
{
	struct nlmsghdr *message;

	memset(channel->request, 0, sizeof(channel->request));
	message = mnl_nlmsg_put_header(channel->request);
	message->nlmsg_type = type;
	message->nlmsg_flags = NLM_F_REQUEST | (dump ? NLM_F_DUMP : NLM_F_ACK);
	return message;
}

/* Sends the request, and gives each reply to @take. Returns 0 or an errno. */
static int ask(struct channel *channel, mnl_cb_t take, void *arg)
{
	const struct nlmsghdr *message = (void *)channel->request;
	static struct nlmsghdr replies[MESSAGE_SIZE / sizeof(*message)];
	int status = MNL_CB_OK;

	if (mnl_socket_sendto(channel->socket, message, message->nlmsg_len) < 0)
		return errno;
	while (status == MNL_CB_OK) {
		int length = mnl_socket_recvfrom(channel->socket, replies, sizeof(replies));
		struct nlmsghdr *reply = replies;

		if (length < 0)
			return errno;
		/* A busy host always changes something, and libmnl would give up in mid-dump. */
		for (int left = length; mnl_nlmsg_ok(reply, left);
		     reply = mnl_nlmsg_next(reply, &left))
			reply->nlmsg_flags &= ~NLM_F_DUMP_INTR;
		status = mnl_cb_run(replies, length, 0, 0, take, arg);
	}
	return status == MNL_CB_ERROR ? errno : 0;
}

static int file_attribute(const struct nlattr *attribute, void *arg)
{
	struct attributes *attributes = arg;

	if (mnl_attr_get_type(attribute) < MAX_ATTRIBUTES)
		attributes->at[mnl_attr_get_type(attribute)] = attribute;
	return MNL_CB_OK;
}

static struct attributes attributes_of(const struct nlmsghdr *message, size_t header)
{
	struct attributes attributes = {};

	mnl_attr_parse(message, header, file_attribute, &attributes);
	return attributes;
}

static struct attributes nested_in(const struct nlattr *nest)
{
	struct attributes attributes = {};

	if (nest)
		mnl_attr_parse_nested(nest, file_attribute, &attributes);
	return attributes;
}

static __u32 number_in(const struct nlattr *attribute)
{
	return attribute ? mnl_attr_get_u32(attribute) : 0;
}

static const char *text_in(const struct nlattr *attribute)
{
	return attribute ? mnl_attr_get_str(attribute) : "";
}

/* Without @attribute, this gives the family's address of zeros. */
static void read_ip(__u8 *ip, int family, const struct nlattr *attribute)
{
	size_t size = family == AF_INET ? 4 : IP_SIZE;

	ip_parse(family == AF_INET ? "0.0.0.0" : "::", ip);
	if (attribute)
		memcpy(ip + IP_SIZE - size, mnl_attr_get_payload(attribute), size);
}

static void put_ip(struct nlmsghdr *message, __u16 type, const __u8 *ip)
{
	size_t size = ip_is_v4(ip) ? 4 : IP_SIZE;

	mnl_attr_put(message, type, size, ip + IP_SIZE - size);
}

/* @name is left empty if there is no such interface. */
static void name_interface(char name[IF_NAMESIZE], __u32 index)
{
	if (index)
		if_indextoname(index, name);
}

static int take_interface(const struct nlmsghdr *message, void *arg)
{
	const struct ifinfomsg *header = mnl_nlmsg_get_payload(message);
	struct attributes link = attributes_of(message, sizeof(*header));
	struct attributes info = nested_in(link.at[IFLA_LINKINFO]);
	struct snapshot *snapshot = arg;
	struct interface *interface = append(&snapshot->interfaces);
	const char *kind = text_in(info.at[IFLA_INFO_KIND]);

	interface->index = header->ifi_index;
	set_text(interface->name, text_in(link.at[IFLA_IFNAME]));
	set_text(interface->kind, header->ifi_flags & IFF_LOOPBACK ? "loopback" : kind);
	set_text(interface->state, !(header->ifi_flags & IFF_UP) ? "down" :
		 header->ifi_flags & IFF_LOWER_UP ? "up" : "no_carrier");
	interface->mtu = number_in(link.at[IFLA_MTU]);
	name_interface(interface->master, number_in(link.at[IFLA_MASTER]));

	/* A veth's link is its other end, and one in another namespace has no name here. */
	if (!strcmp(kind, "bond"))
		name_interface(interface->lower, number_in(nested_in(info.at[IFLA_INFO_DATA])
							   .at[IFLA_BOND_ACTIVE_SLAVE]));
	else if (strcmp(kind, "veth") && !link.at[IFLA_LINK_NETNSID])
		name_interface(interface->lower, number_in(link.at[IFLA_LINK]));
	return MNL_CB_OK;
}

static int take_address(const struct nlmsghdr *message, void *arg)
{
	const struct ifaddrmsg *header = mnl_nlmsg_get_payload(message);
	struct attributes found = attributes_of(message, sizeof(*header));
	struct snapshot *snapshot = arg;
	struct host_address address;

	if (header->ifa_family != AF_INET && header->ifa_family != AF_INET6)
		return MNL_CB_OK;
	read_ip(address.ip, header->ifa_family, found.at[IFA_LOCAL] ?: found.at[IFA_ADDRESS]);
	for_each(interface, &snapshot->interfaces) {
		if (interface->index != header->ifa_index)
			continue;
		*append(&interface->addresses) = address;
		if (strcmp(interface->kind, "loopback"))
			*append(&snapshot->addresses) = address;
	}
	return MNL_CB_OK;
}

static int take_network(const struct nlmsghdr *message, void *arg)
{
	const struct rtmsg *header = mnl_nlmsg_get_payload(message);
	struct snapshot *snapshot = arg;
	struct network *network;

	if (header->rtm_type != RTN_UNICAST || header->rtm_flags & RTM_F_CLONED ||
	    (header->rtm_family != AF_INET && header->rtm_family != AF_INET6))
		return MNL_CB_OK;
	if (snapshot->networks.count == MAX_NETWORKS) {
		errno = E2BIG;
		return MNL_CB_ERROR;
	}
	network = append(&snapshot->networks);
	network->length = header->rtm_dst_len;
	read_ip(network->address, header->rtm_family,
		attributes_of(message, sizeof(*header)).at[RTA_DST]);
	return MNL_CB_OK;
}

static int take_route(const struct nlmsghdr *message, void *arg)
{
	const struct rtmsg *header = mnl_nlmsg_get_payload(message);
	struct attributes found = attributes_of(message, sizeof(*header));
	struct route *route = arg;

	name_interface(route->interface, number_in(found.at[RTA_OIF]));
	route->mtu = number_in(nested_in(found.at[RTA_METRICS]).at[RTAX_MTU]);
	if (found.at[RTA_GATEWAY])
		read_ip(route->next_hop, header->rtm_family, found.at[RTA_GATEWAY]);
	return MNL_CB_OK;
}

static int take_neighbour(const struct nlmsghdr *message, void *arg)
{
	/* By the number of their NUD_* bit. */
	static const char *const states[] = {
		"incomplete", "reachable", "stale", "delay", "probe", "failed", "noarp", "permanent"
	};
	const struct ndmsg *header = mnl_nlmsg_get_payload(message);
	const struct nlattr *address = attributes_of(message, sizeof(*header)).at[NDA_LLADDR];
	unsigned int state = ffs(header->ndm_state) - 1;
	const char *digits = "";
	struct route *route = arg;

	set_text(route->neighbour, state < ARRAY_SIZE(states) ? states[state] : "");
	for (int i = 0; address && i < mnl_attr_get_payload_len(address); i++)
		digits = text("%s%s%02x", digits, i ? ":" : "",
			      ((const __u8 *)mnl_attr_get_payload(address))[i]);
	set_text(route->hardware_address, digits);
	return MNL_CB_OK;
}

static void survey_route(struct channel *channel, struct route *route)
{
	struct nlmsghdr *message = request(channel, RTM_GETROUTE, false);
	int family = ip_is_v4(route->peer) ? AF_INET : AF_INET6;
	__u8 bits = family == AF_INET ? 32 : 128;

	*(struct rtmsg *)mnl_nlmsg_put_extra_header(message, sizeof(struct rtmsg)) =
		(struct rtmsg){ .rtm_family = family, .rtm_dst_len = bits, .rtm_src_len = bits };
	put_ip(message, RTA_SRC, route->local);
	put_ip(message, RTA_DST, route->peer);
	if (route->scope_id)
		mnl_attr_put_u32(message, RTA_OIF, route->scope_id);
	memcpy(route->next_hop, route->peer, IP_SIZE);
	route->error = ask(channel, take_route, route);
	if (route->error)
		return;

	message = request(channel, RTM_GETNEIGH, false);
	*(struct ndmsg *)mnl_nlmsg_put_extra_header(message, sizeof(struct ndmsg)) =
		(struct ndmsg){ .ndm_family = family,
				.ndm_ifindex = if_nametoindex(route->interface) };
	put_ip(message, NDA_DST, route->next_hop);
	/* It is no error to have no entry. */
	ask(channel, take_neighbour, route);
}

static void want_route(struct snapshot *snapshot, const __u8 *local, const __u8 *peer, __u32 scope)
{
	struct route *route = append(&snapshot->routes);

	memcpy(route->local, local, IP_SIZE);
	memcpy(route->peer, peer, IP_SIZE);
	route->scope_id = scope;
}

/* Lanes and transports share their routes. */
static void survey_routes(struct channel *channel, struct snapshot *snapshot)
{
	size_t kept = 0;

	for_each(connection, &snapshot->connections) {
		const struct rdg_info_connection *info = &connection->info;

		if (info->flags & RDG_CONN_LOCAL)
			continue;
		want_route(snapshot, info->local, info->peer, info->scope_id);
		for_each(path, &connection->paths)
			want_route(snapshot, path->name.local, path->name.peer, info->scope_id);
	}
	sort(&snapshot->routes, compare_routes);
	for_each(route, &snapshot->routes)
		if (!kept || compare_routes(route, &snapshot->routes.at[kept - 1]))
			snapshot->routes.at[kept++] = *route;
	snapshot->routes.count = kept;
	for_each(route, &snapshot->routes)
		survey_route(channel, route);
}

/* A header of zeros asks for every family. */
static int dump(struct channel *channel, __u16 type, size_t header, mnl_cb_t take, void *arg)
{
	mnl_nlmsg_put_extra_header(request(channel, type, true), header);
	return ask(channel, take, arg);
}

void survey_network(struct snapshot *snapshot)
{
	struct channel channel;

	if (!channel_open(&channel, NETLINK_ROUTE))
		die("cannot ask for this host's interfaces: %m");
	errno = dump(&channel, RTM_GETLINK, sizeof(struct ifinfomsg), take_interface, snapshot) ?:
		dump(&channel, RTM_GETADDR, sizeof(struct ifaddrmsg), take_address, snapshot);
	if (errno)
		die("cannot list this host's interfaces and addresses: %m");
	for_each(interface, &snapshot->interfaces)
		set_text(interface->carrier, text("%s", carrier_of(snapshot, interface)->name));
	snapshot->knows_interfaces = true;
	survey_routes(&channel, snapshot);

	/* This comes last, because it may leave replies unread. */
	snapshot->knows_networks = !dump(&channel, RTM_GETROUTE, sizeof(struct rtmsg),
					 take_network, snapshot);
	mnl_socket_close(channel.socket);
}

static int take_device(const struct nlmsghdr *message, void *arg)
{
	struct attributes found = attributes_of(message, 0);
	struct snapshot *snapshot = arg;

	for_each(port, &snapshot->ports)
		if (!strcmp(port->device, text_in(found.at[RDMA_NLDEV_ATTR_DEV_NAME])))
			port->device_id = number_in(found.at[RDMA_NLDEV_ATTR_DEV_INDEX]) + 1;
	return MNL_CB_OK;
}

static int take_qp(const struct nlmsghdr *message, void *arg)
{
	/* enum ibv_qp_state */
	static const char *const states[] = { "RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR" };
	const struct nlattr *state = attributes_of(message, 0).at[RDMA_NLDEV_ATTR_RES_STATE];
	struct port *port = arg;

	if (state && mnl_attr_get_u8(state) < ARRAY_SIZE(states))
		set_text(port->management_qp, states[mnl_attr_get_u8(state)]);
	return MNL_CB_OK;
}

/* A port keeps an empty state if it has no such queue pair, or if the kernel will not say. */
void survey_management_qps(struct snapshot *snapshot)
{
	struct channel channel;

	if (!snapshot->ports.count || !channel_open(&channel, NETLINK_RDMA))
		return;
	dump(&channel, RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_GET), 0, take_device,
	     snapshot);
	for_each(port, &snapshot->ports) {
		struct nlmsghdr *message;

		if (!port->device_id)
			continue;
		message = request(&channel, RDMA_NL_GET_TYPE(RDMA_NL_NLDEV,
							     RDMA_NLDEV_CMD_RES_QP_GET), false);
		mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_DEV_INDEX, port->device_id - 1);
		mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_PORT_INDEX, port->port);
		/* Every port has a queue pair 1, so the kernel files it under the port too. */
		mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_RES_LQPN, port->port << 24 | 1);
		ask(&channel, take_qp, port);
	}
	mnl_socket_close(channel.socket);
}
