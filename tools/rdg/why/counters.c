// SPDX-License-Identifier: GPL-2.0
/* What the counters of RDMA ports and devices say about a fault. */
#include <string.h>

#include "why/finding.h"

enum sign {
	GAVE_UP,
	RESENT,
	OUT_OF_SEQUENCE,
	NO_RECEIVE,
	DISCARDED,
	CONGESTED,
	LINK_FAILED,
	REQUEST_FAILED,
	TCP_RESET,
	NR_SIGNS
};

static const char *const sign_words[NR_SIGNS] = {
	[GAVE_UP]		= "sends out of retries",
	[RESENT]		= "timeouts and resends",
	[OUT_OF_SEQUENCE]	= "packets out of sequence",
	[NO_RECEIVE]		= "missing receive buffers",
	[DISCARDED]		= "bad or discarded packets",
	[CONGESTED]		= "congestion signals",
	[LINK_FAILED]		= "port failures",
	[REQUEST_FAILED]	= "adapter errors",
	[TCP_RESET]		= "TCP resets sent",
};

/*
 * The names are those of Linux 6.12. No name has two meanings, so a snapshot
 * need not say which driver it is from.
 *
 * qedr, siw and vmw_pvrdma have no counters, and mthca and ocrdma have only the
 * standard ones. efa, mana and usnic cannot carry rdg, because they have no
 * reliable connections for the kernel's use.
 */
static const struct {
	const char *name;
	enum sign sign;
} telling_counters[] = {
	/* core: the standard counters of a port */
	{ "port_rcv_errors",			DISCARDED },
	{ "port_rcv_remote_physical_errors",	DISCARDED },
	{ "port_xmit_discards",			DISCARDED },
	{ "excessive_buffer_overrun_errors",	DISCARDED },
	{ "port_xmit_wait",			CONGESTED },
	{ "link_downed",			LINK_FAILED },
	{ "link_error_recovery",		LINK_FAILED },
	{ "local_link_integrity_errors",	LINK_FAILED },
	{ "symbol_error",			LINK_FAILED },

	/* bnxt_re */
	{ "max_retry_exceeded",			GAVE_UP },
	{ "to_retransmits",			RESENT },
	{ "seq_err_naks_rcvd",			OUT_OF_SEQUENCE },
	{ "oos_drop_count",			OUT_OF_SEQUENCE },
	{ "rnr_naks_rcvd",			NO_RECEIVE },
	{ "rx_out_of_buffer",			NO_RECEIVE },
	{ "rx_roce_errors",			DISCARDED },
	{ "rx_roce_discards",			DISCARDED },
	{ "tx_roce_errors",			DISCARDED },
	{ "tx_roce_discards",			DISCARDED },
	{ "rx_cnp_pkts",			CONGESTED },
	{ "rx_ecn_marked_pkts",			CONGESTED },
	{ "unrecoverable_err",			REQUEST_FAILED },
	{ "local_qp_op_err",			REQUEST_FAILED },
	{ "local_protection_err",		REQUEST_FAILED },
	{ "res_exceeds_wqe",			REQUEST_FAILED },
	{ "res_rx_pci_err",			REQUEST_FAILED },
	{ "res_tx_pci_err",			REQUEST_FAILED },

	/* cxgb4: only for the whole device */
	{ "ip4RetransSegs",			RESENT },
	{ "ip6RetransSegs",			RESENT },
	{ "ip4OutRsts",				TCP_RESET },
	{ "ip6OutRsts",				TCP_RESET },

	/* erdma */
	{ "rx_disable_drop_cnt",		DISCARDED },
	{ "rx_bps_limit_drop_cnt",		DISCARDED },
	{ "rx_pps_limit_drop_cnt",		DISCARDED },
	{ "tx_disable_drop_cnt",		DISCARDED },
	{ "tx_bps_limit_drop_cnt",		DISCARDED },
	{ "tx_pps_limit_drop_cnt",		DISCARDED },

	/* hfi1 */
	{ "RcTimeOut",				RESENT },
	{ "RcResend",				RESENT },
	{ "SeqNak",				OUT_OF_SEQUENCE },
	{ "RcSeqNak",				OUT_OF_SEQUENCE },
	{ "RnrNak",				NO_RECEIVE },
	{ "PktDrop",				DISCARDED },

	/* hns */
	{ "rx_err_pkt",				DISCARDED },
	{ "tx_err_pkt",				DISCARDED },
	{ "rx_cnp_pkt",				CONGESTED },
	{ "tx_cnp_pkt",				CONGESTED },

	/* irdma */
	{ "tcpRetransSegs",			RESENT },
	{ "ip4InDiscards",			DISCARDED },
	{ "ip6InDiscards",			DISCARDED },
	{ "ip4InTruncatedPkts",			DISCARDED },
	{ "ip6InTruncatedPkts",			DISCARDED },
	{ "ip4OutNoRoutes",			DISCARDED },
	{ "ip6OutNoRoutes",			DISCARDED },
	{ "tcpInOptErrors",			DISCARDED },
	{ "tcpInProtoErrors",			DISCARDED },
	{ "rxVlanErrors",			DISCARDED },
	{ "cnpHandled",				CONGESTED },
	{ "cnpIgnored",				CONGESTED },
	{ "RxECNMrkd",				CONGESTED },

	/* mlx4: with some firmware, only for the whole device */
	{ "sq_num_tree",			GAVE_UP },
	{ "sq_num_to",				RESENT },
	{ "sq_num_oos",				OUT_OF_SEQUENCE },
	{ "rq_num_oos",				OUT_OF_SEQUENCE },
	{ "sq_num_rnr",				NO_RECEIVE },
	{ "rq_num_rnr",				NO_RECEIVE },
	{ "sq_num_rree",			NO_RECEIVE },
	{ "sq_num_lle",				REQUEST_FAILED },
	{ "rq_num_lle",				REQUEST_FAILED },
	{ "sq_num_lpe",				REQUEST_FAILED },
	{ "rq_num_lpe",				REQUEST_FAILED },
	{ "sq_num_lqpoe",			REQUEST_FAILED },
	{ "rq_num_lqpoe",			REQUEST_FAILED },
	{ "num_cqovf",				REQUEST_FAILED },

	/* mlx5: in switchdev mode, for the whole device */
	{ "req_transport_retries_exceeded",	GAVE_UP },
	{ "local_ack_timeout_err",		RESENT },
	{ "roce_adp_retrans",			RESENT },
	{ "packet_seq_err",			OUT_OF_SEQUENCE },
	{ "out_of_sequence",			OUT_OF_SEQUENCE },
	{ "implied_nak_seq_err",		OUT_OF_SEQUENCE },
	{ "out_of_buffer",			NO_RECEIVE },
	{ "rnr_nak_retry_err",			NO_RECEIVE },
	{ "req_rnr_retries_exceeded",		NO_RECEIVE },
	{ "rx_icrc_encapsulated",		DISCARDED },
	{ "np_ecn_marked_roce_packets",		CONGESTED },
	{ "rp_cnp_handled",			CONGESTED },
	{ "rp_cnp_ignored",			CONGESTED },
	{ "resp_local_length_error",		REQUEST_FAILED },
	{ "req_remote_invalid_request",		REQUEST_FAILED },

	/* qib */
	{ "rc_timeouts",			RESENT },
	{ "rc_resends",				RESENT },
	{ "seq_naks",				OUT_OF_SEQUENCE },
	{ "rc_seqnak",				OUT_OF_SEQUENCE },
	{ "rnr_naks",				NO_RECEIVE },
	{ "pkt_drops",				DISCARDED },

	/* rxe: it also has a link_downed of its own */
	{ "retry_exceeded_err",			GAVE_UP },
	{ "completer_retry_err",		RESENT },
	{ "out_of_seq_request",			OUT_OF_SEQUENCE },
	{ "rcvd_seq_err",			OUT_OF_SEQUENCE },
	{ "rcvd_rnr_err",			NO_RECEIVE },
	{ "send_rnr_err",			NO_RECEIVE },
	{ "retry_rnr_exceeded_err",		NO_RECEIVE },
	{ "send_err",				DISCARDED },
};

static const char *join(const char *list, const char *separator, const char *item)
{
	return *list ? text("%s%s%s", list, separator, item) : item;
}

/*
 * Returns NULL for a counter that the snapshot lacks, and "" for one that is 0.
 * The port's own counter is preferred to the device's of the same name.
 */
static const char *counter_text(const char *name, const struct port *port,
				const struct port *baseline)
{
	const struct value *own = values_find(&port->counters, name);
	const struct value *now = own ?: values_find(&port->device_counters, name);
	const struct value *old = NULL;

	if (!now || !now->value)
		return now ? "" : NULL;
	if (baseline)
		old = values_find(own ? &baseline->counters
				      : &baseline->device_counters, name);
	return text("%s %llu%s%s", name, now->value,
		    old && old->value <= now->value ?
		    text(" (+%llu)", now->value - old->value) : "",
		    own ? "" : " on the whole device");
}

/* Returns NULL if the port cannot count this, and "" if it counted none. */
static const char *sign_text(enum sign sign, const struct port *port,
			     const struct port *baseline)
{
	const char *list = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(telling_counters); i++) {
		const char *counter;

		if (telling_counters[i].sign != sign)
			continue;
		counter = counter_text(telling_counters[i].name, port, baseline);
		if (counter && *counter)
			list = join(list ?: "", ", ", counter);
		else if (counter && !list)
			list = "";
	}
	return list;
}

static const char *counters_text(const struct port *port,
				 const struct port *baseline)
{
	const char *seen = "", *unseen = "";

	for (enum sign sign = 0; sign < NR_SIGNS; sign++) {
		const char *list = sign_text(sign, port, baseline);

		if (list && *list)
			seen = join(seen, "; ", text("%s: %s", sign_words[sign], list));
		else if (list)
			unseen = join(unseen, ", no ", sign_words[sign]);
	}
	if (!*seen && !*unseen)
		return " The snapshot has no error counters for it.";
	return text("%s%s", *seen ? text(" It counted %s.", seen) : "",
		    *unseen ? text(" It counted no %s.", unseen) : "");
}

static void tell_port(struct finding *finding, const struct end *end,
		      const struct view *view, const struct port *port)
{
	const struct moment *earliest = view->moment->machine->earliest;
	const struct port *baseline = NULL;

	if (earliest != view->moment)
		baseline = snapshot_port(&earliest->snapshot, port->device,
					 port->port);
	evidence(finding, "%s's port %s/%u is %s%s.%s", end->name,
		 escaped(port->device), port->port, escaped(port->state),
		 port->mtu ? text(", on %s with MTU %u",
				  escaped(port->interface), port->mtu) : "",
		 counters_text(port, baseline));
}

void port_evidence(struct finding *finding, const struct end *end,
		   const struct view *view)
{
	const struct port *port = snapshot_port(&view->moment->snapshot, view->info->device,
						view->info->device_port);

	if (port)
		tell_port(finding, end, view, port);
}

void drop_port_evidence(struct finding *finding, const struct end *end,
			const struct view *view, const struct rdg_info_drop *drop)
{
	if (!view->connection->moves.count) {
		port_evidence(finding, end, view);
		return;
	}
	/* A drop's record names the device, but not which of its ports. */
	for_each(port, &view->moment->snapshot.ports)
		if (drop && !strcmp(port->device, drop->device))
			tell_port(finding, end, view, port);
}
