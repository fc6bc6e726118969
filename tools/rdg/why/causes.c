// SPDX-License-Identifier: GPL-2.0
/* What each cause means, and what to do about it. rdg(8) lists the ids. */
#include "why/finding.h"

const struct cause_words cause_words[NR_CAUSES] = {
	[CAUSE_LOST_PACKETS] = {
		"lost_packets", "Lost packets or a dead path between",
		"Packets went unanswered: the network dropped them, in one direction or both, or a host was down or frozen.",
		"the switch ports on the path for discards and errors; PFC and ECN, if this is RoCE; firewalls (UDP port 4791 for RoCE); and whether either host was paused. If the path only stalls briefly, raise net.rdg.ack_timeout.",
		"the routes between the hosts; firewalls on them and between them (TCP port 18641, or the module's tcp_port); and whether either host was paused.",
	},
	[CAUSE_BLACK_HOLE] = {
		"mtu_black_hole", "An MTU black hole between",
		"Small packets pass, so handshakes succeed; large ones vanish, so links died as soon as they carried data. A host that has noticed goes on with a smaller MTU, and so more slowly.",
		"the MTU of every switch, router and tunnel on the path; \"ping -M do -s SIZE\" finds the largest packet that passes. After a repair, \"rdg reset\" tries the full MTU again at once.",
	},
	[CAUSE_STARVED_RING] = {
		"starved_ring", "A starved receive ring on",
		"The receiver could not get memory for receive buffers or arriving datagrams. Senders wait and go on by themselves.",
		"free memory on that host, its kernel log for failed allocations, vm.min_free_kbytes, and the memory limit of the receiver's cgroup.",
	},
	[CAUSE_STALLED_READER] = {
		"stalled_reader", "A stalled reader at",
		"The socket's buffer is full, and its owner is not emptying it. Only datagrams for this port wait, and none is lost.",
		"whether that process is stopped, blocked or busy: \"ps -o stat,wchan,cmd -p PID\". The network is not at fault.",
	},
	[CAUSE_UNBOUND_PORT] = {
		"unbound_port", "An unbound port at",
		"Datagrams arrived while no socket was bound there. They failed with ECONNREFUSED.",
		"that the receiving program was running, and that both sides agree on its address and port: \"rdg info sockets\".",
	},
	[CAUSE_PEER_RESTARTED] = {
		"peer_restarted", "A restart of",
		"The host rebooted, or rdg was reloaded there. Datagrams in flight to it failed with ECONNRESET, and may or may not have arrived.",
		"that host's uptime and logs: \"journalctl -b -1 -e\" shows how its last boot ended.",
	},
	[CAUSE_PEER_WITHOUT_RDG] = {
		"peer_without_rdg", "No rdg on",
		"Nothing listened on rdg's service port there. Datagrams wait until something does.",
		"that the module is loaded there (\"modprobe rdg\"), with the same \"port\" parameter on both hosts.",
	},
	[CAUSE_VERSION_MISMATCH] = {
		"version_mismatch", "A version mismatch between",
		"The two hosts have no version of the protocol in common, so no link can come up.",
		"the first line of \"rdg info\" on both hosts, and upgrade the older one.",
	},
	[CAUSE_DEVICE_REMOVED] = {
		"device_removed", "A removed RDMA device on",
		"The device went away under the connection. Datagrams wait until the address has a device again, unless there is another path.",
		"that host's kernel log for a driver reset, an unloaded driver or \"rdma link delete\"; \"rdma link\" lists its devices.",
	},
	[CAUSE_NO_DEVICE] = {
		"no_device", "No RDMA device for",
		"The address is not on an interface that has an RDMA device, so it cannot reach other hosts.",
		"\"rdma link\" on that host. Use an address of an interface that it lists, or add a software device: \"rdma link add rxe0 type rxe netdev INTERFACE\". Or allow TCP with net.rdg.tcp=1 on both hosts.",
	},
	[CAUSE_ADDRESS_MOVED] = {
		"address_moved", "A moved address on",
		"The address left its interface, so its links were dropped. They are made again where it appears.",
		"changes to that host's addresses (\"ip address\"), the cluster manager that moves them, and bond failovers.",
	},
	[CAUSE_PORT_DOWN] = {
		"port_down", "A port that went down on",
		"The interface that has the address was set down or lost its carrier. Datagrams wait until it is back, unless there is another path.",
		"\"ip link\" and \"rdma link\" on that host, its cable, and its switch port.",
		"\"ip link\" on that host, its cable, and its switch port.",
	},
	[CAUSE_PATH_CHANGED] = {
		"path_changed", "A changed path at",
		"That host saw the next hop's hardware address change, and replaced the link. No datagram was lost.",
		"changes to the MAC address of the peer or the router, and bond failovers there.",
	},
	[CAUSE_MTU_CHANGED] = {
		"mtu_changed", "A changed MTU on",
		"The MTU of that host's interface or route changed under a link, which cannot follow such a change and was replaced. No datagram was lost.",
		"who changed it (\"ip link\", \"ip route get PEER\"), and that the peers and switches agree with the new value.",
	},
	[CAUSE_NO_ROUTE] = {
		"no_route", "No route to a peer on",
		"That host's routing table has no way to the peer, so no packet left it. The network is not at fault. Datagrams wait until there is a route.",
		"\"ip route get PEER from ADDRESS\" and \"ip rule\" on that host, and that the peer's address is right.",
	},
	[CAUSE_DEAD_DEVICE] = {
		"dead_device", "A device that can make no connection on",
		"Every handshake passes through the port's management queue pair, which has stopped and will not start again. Links that are up go on, but no program can make a new one.",
		"whether you can make the device again now: \"rdma link delete\" and \"rdma link add\" for a software one, or reload an adapter's driver. On rxe the cause is a packet that the host refused to send, as when an interface flaps or gets a new qdisc.",
	},
	[CAUSE_DUPLICATE_ADDRESS] = {
		"duplicate_address", "Two hosts with the address of",
		"Peers reach whichever answered ARP last, and take each change for a restart. Datagrams go to either host, and those in flight fail with ECONNRESET.",
		"which host should have the address, and take it from the other. \"arping -D\" finds an owner that left no snapshot.",
	},
	[CAUSE_PORT_MISMATCH] = {
		"port_mismatch", "Different service ports on",
		"Both hosts run rdg, but each dials the port that it listens on itself, so neither finds the other.",
		"the \"port\" parameter in /etc/modprobe.d on both. Make them equal, and reload the module.",
	},
	[CAUSE_ISOLATED] = {
		"isolated_namespace", "A network namespace that cannot reach other hosts, on",
		"rdg may not use TCP in that namespace, and has no RDMA device there. Its sockets can reach only each other.",
		"which way out it should have: net.rdg.tcp=1 in it and on its peers; an interface with an RDMA device, such as a macvlan, a VLAN or a virtual function; or the host's own network.",
	},
	[CAUSE_DEGRADED_PATH] = {
		"degraded_path", "A degraded path between",
		"The link stays up, but the path is slow or loses packets that must be sent again. No datagram is lost, but they are late.",
		"the switch ports on the path for discards, errors and pause frames; PFC and ECN, if this is RoCE; \"tc -s qdisc\" on both hosts; and whether either is overloaded.",
		"the switch ports and routers on the path for discards and errors; \"tc -s qdisc\" on both hosts; and whether either is overloaded.",
	},
	[CAUSE_UNREAD_SOCKET] = {
		"unread_socket", "Unread datagrams at",
		"Datagrams have arrived, and the process is not reading them. Its buffers still have room, so the senders notice only that it does not answer.",
		"whether that process is stopped, blocked or busy: \"ps -o stat,wchan,cmd -p PID\". The network is not at fault.",
	},
	[CAUSE_OPERATOR_RESET] = {
		"operator_reset", "A reset on",
		"Somebody dropped the link on purpose. No datagram was lost.",
		"who ran \"rdg reset\" there.",
	},
	[CAUSE_MEMORY_REVOKED] = {
		"memory_revoked", "Memory taken back in mid-transfer on",
		"A program revoked a region or closed its socket, and a transfer was still using its memory half a second later. A device cannot give up one transfer, so rdg dropped the link to release the memory. Transfers on a revoked region fail with ENOENT, and everything else goes on over the next link.",
		"why the transfer took that long: whether the peer was down, paused or overloaded, and whether the path loses packets. If this recurs, have the program wait for its transfers, and for its peers', before it revokes or closes.",
	},
	[CAUSE_PROTOCOL_ERROR] = {
		"protocol_error", "A protocol error by",
		"That host sent something that the protocol forbids.",
		"what runs there on rdg's service port. If it is rdg, report a bug, with snapshots of both hosts.",
		"what runs there on rdg's TCP port, and whether a proxy is in between. If it is rdg, report a bug, with snapshots of both hosts.",
	},
	[CAUSE_LINK_ERROR] = {
		"link_error", "An RDMA error between",
		"An adapter or the connection manager reported an error other than loss.",
		"the kernel log of the host that saw it; the adapter's maker can decode a vendor code.",
	},
	[CAUSE_OUT_OF_RESOURCES] = {
		"out_of_resources", "A limit or a lack of memory on",
		"That host turned away connections or datagrams that it had no room for. Senders keep trying.",
		"its counters limit_hits and rx_starved, its net.rdg.max_* settings, and its free memory.",
	},
	[CAUSE_UNEXPLAINED_DROP] = {
		"unexplained_drop", "An unexplained drop between",
		"A link ended, and these snapshots do not hold the first cause.",
		"new snapshots of both hosts: the one that ended the link knows why.",
	},
	[CAUSE_TCP_ERROR] = {
		"tcp_error", "A TCP error between",
		"A TCP connection failed for another reason than loss, and neither host's rdg had closed it. No datagram was lost.",
		"firewalls, NAT and proxies between the hosts, which may reset or forget connections; and the kernel log of the host that saw it.",
	},
	[CAUSE_TCP_REFUSED] = {
		"tcp_refused", "TCP refused by",
		"No RDMA link could be made, and nothing listened on rdg's TCP port there. Datagrams wait until one of the two works.",
		"that the module is loaded there, with net.rdg.tcp=1 in the network namespace that has the address, and the same \"tcp_port\" parameter on both hosts; and that no firewall rejects the port.",
	},
	[CAUSE_PATH_NOT_ALLOWED] = {
		"path_not_allowed", "A path withdrawn on",
		"A change of settings ended a link on a path that is no longer allowed. No datagram was lost.",
		"who changed net.rdg.tcp, net.rdg.rails or net.rdg.peer_rails there.",
	},
	[CAUSE_FALLBACK] = {
		"fallback", "Running on a fallback between",
		"The best path is not in use, so another carries the traffic, perhaps more slowly. No datagram was lost. Traffic returns by itself once a better path has answered for some seconds.",
		"each better path that is not good: \"ip link\" and \"rdma link\" at both of its addresses, its cables and switch ports, and firewalls (UDP port 4791 for RoCE). If a host is not meant to have RDMA, its snapshot will show that.",
	},
	[CAUSE_FLAPPING_PATH] = {
		"flapping_path", "A flapping path between",
		"A path has several times failed again soon after traffic returned to it, so rdg waits longer each time before it goes back.",
		"that path's cables, transceivers and switch ports; the carrier changes in \"ip -s -s link\"; and whether it drops packets only under load. If it only stalls briefly, raise net.rdg.failover_ms.",
	},
	[CAUSE_UNKNOWN_RAIL] = {
		"unknown_rail", "A rail that is not known to",
		"That host rejected a path, because it does not know that one of the path's addresses may stand in for the connection's own.",
		"that net.rdg.rails on each host names both the interface with the connection's address and the one with the path's. If the hosts have had no link between their own addresses, each needs the other's in net.rdg.peer_rails.",
	},
	[CAUSE_STANDBY_DOWN] = {
		"standby_down", "A standby path that is down between",
		"Traffic is not affected, but it could not move to that path if its own failed.",
		"\"ip link\" and \"rdma link\" at both of that path's addresses, its cables and switch ports, and firewalls (UDP port 4791 for RoCE).",
		"the routes between that path's addresses, and firewalls (TCP port 18641, or the module's tcp_port).",
	},
	[CAUSE_TCP_ONLY] = {
		"tcp_only", "TCP in place of RDMA for",
		"The address has no RDMA device, so its traffic goes over TCP, with the same promises. That is normal in a container or on a host without an adapter.",
		"nothing, if that is intended. Otherwise \"rdma link\" there; traffic moves to RDMA by itself once both addresses have a device.",
	},
};
