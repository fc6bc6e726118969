// SPDX-License-Identifier: GPL-2.0
/* What the counters of RDMA ports and devices say about a fault. */
#include <string.h>

#include "why/finding.h"

static const char *const sign_words[NR_SIGNS] = {
	[SIGN_GAVE_UP]		= "sends out of retries",
	[SIGN_RESENT]		= "timeouts and resends",
	[SIGN_OUT_OF_SEQUENCE]	= "packets out of sequence",
	[SIGN_NO_RECEIVE]	= "missing receive buffers",
	[SIGN_DISCARDED]	= "bad or discarded packets",
	[SIGN_CONGESTED]	= "congestion signals",
	[SIGN_LINK_FAILED]	= "port failures",
	[SIGN_REQUEST_FAILED]	= "adapter errors",
	[SIGN_TCP_RESET]	= "TCP resets sent",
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
	{ "port_rcv_errors",			SIGN_DISCARDED },
	{ "port_rcv_remote_physical_errors",	SIGN_DISCARDED },
	{ "port_xmit_discards",			SIGN_DISCARDED },
	{ "excessive_buffer_overrun_errors",	SIGN_DISCARDED },
	{ "port_xmit_wait",			SIGN_CONGESTED },
	{ "link_downed",			SIGN_LINK_FAILED },
	{ "link_error_recovery",		SIGN_LINK_FAILED },
	{ "local_link_integrity_errors",	SIGN_LINK_FAILED },
	{ "symbol_error",			SIGN_LINK_FAILED },

	/* bnxt_re */
	{ "max_retry_exceeded",			SIGN_GAVE_UP },
	{ "to_retransmits",			SIGN_RESENT },
	{ "seq_err_naks_rcvd",			SIGN_OUT_OF_SEQUENCE },
	{ "oos_drop_count",			SIGN_OUT_OF_SEQUENCE },
	{ "rnr_naks_rcvd",			SIGN_NO_RECEIVE },
	{ "rx_out_of_buffer",			SIGN_NO_RECEIVE },
	{ "rx_roce_errors",			SIGN_DISCARDED },
	{ "rx_roce_discards",			SIGN_DISCARDED },
	{ "tx_roce_errors",			SIGN_DISCARDED },
	{ "tx_roce_discards",			SIGN_DISCARDED },
	{ "rx_cnp_pkts",			SIGN_CONGESTED },
	{ "rx_ecn_marked_pkts",			SIGN_CONGESTED },
	{ "unrecoverable_err",			SIGN_REQUEST_FAILED },
	{ "local_qp_op_err",			SIGN_REQUEST_FAILED },
	{ "local_protection_err",		SIGN_REQUEST_FAILED },
	{ "res_exceeds_wqe",			SIGN_REQUEST_FAILED },
	{ "res_rx_pci_err",			SIGN_REQUEST_FAILED },
	{ "res_tx_pci_err",			SIGN_REQUEST_FAILED },

	/* cxgb4: only for the whole device */
	{ "ip4RetransSegs",			SIGN_RESENT },
	{ "ip6RetransSegs",			SIGN_RESENT },
	{ "ip4OutRsts",				SIGN_TCP_RESET },
	{ "ip6OutRsts",				SIGN_TCP_RESET },

	/* erdma */
	{ "rx_disable_drop_cnt",		SIGN_DISCARDED },
	{ "rx_bps_limit_drop_cnt",		SIGN_DISCARDED },
	{ "rx_pps_limit_drop_cnt",		SIGN_DISCARDED },
	{ "tx_disable_drop_cnt",		SIGN_DISCARDED },
	{ "tx_bps_limit_drop_cnt",		SIGN_DISCARDED },
	{ "tx_pps_limit_drop_cnt",		SIGN_DISCARDED },

	/* hfi1 */
	{ "RcTimeOut",				SIGN_RESENT },
	{ "RcResend",				SIGN_RESENT },
	{ "SeqNak",				SIGN_OUT_OF_SEQUENCE },
	{ "RcSeqNak",				SIGN_OUT_OF_SEQUENCE },
	{ "RnrNak",				SIGN_NO_RECEIVE },
	{ "PktDrop",				SIGN_DISCARDED },

	/* hns */
	{ "rx_err_pkt",				SIGN_DISCARDED },
	{ "tx_err_pkt",				SIGN_DISCARDED },
	{ "rx_cnp_pkt",				SIGN_CONGESTED },
	{ "tx_cnp_pkt",				SIGN_CONGESTED },

	/* irdma */
	{ "tcpRetransSegs",			SIGN_RESENT },
	{ "ip4InDiscards",			SIGN_DISCARDED },
	{ "ip6InDiscards",			SIGN_DISCARDED },
	{ "ip4InTruncatedPkts",			SIGN_DISCARDED },
	{ "ip6InTruncatedPkts",			SIGN_DISCARDED },
	{ "ip4OutNoRoutes",			SIGN_DISCARDED },
	{ "ip6OutNoRoutes",			SIGN_DISCARDED },
	{ "tcpInOptErrors",			SIGN_DISCARDED },
	{ "tcpInProtoErrors",			SIGN_DISCARDED },
	{ "rxVlanErrors",			SIGN_DISCARDED },
	{ "cnpHandled",				SIGN_CONGESTED },
	{ "cnpIgnored",				SIGN_CONGESTED },
	{ "RxECNMrkd",				SIGN_CONGESTED },

	/* mlx4: with some firmware, only for the whole device */
	{ "sq_num_tree",			SIGN_GAVE_UP },
	{ "sq_num_to",				SIGN_RESENT },
	{ "sq_num_oos",				SIGN_OUT_OF_SEQUENCE },
	{ "rq_num_oos",				SIGN_OUT_OF_SEQUENCE },
	{ "sq_num_rnr",				SIGN_NO_RECEIVE },
	{ "rq_num_rnr",				SIGN_NO_RECEIVE },
	{ "sq_num_rree",			SIGN_NO_RECEIVE },
	{ "sq_num_lle",				SIGN_REQUEST_FAILED },
	{ "rq_num_lle",				SIGN_REQUEST_FAILED },
	{ "sq_num_lpe",				SIGN_REQUEST_FAILED },
	{ "rq_num_lpe",				SIGN_REQUEST_FAILED },
	{ "sq_num_lqpoe",			SIGN_REQUEST_FAILED },
	{ "rq_num_lqpoe",			SIGN_REQUEST_FAILED },
	{ "num_cqovf",				SIGN_REQUEST_FAILED },

	/* mlx5: in switchdev mode, for the whole device */
	{ "req_transport_retries_exceeded",	SIGN_GAVE_UP },
	{ "local_ack_timeout_err",		SIGN_RESENT },
	{ "roce_adp_retrans",			SIGN_RESENT },
	{ "packet_seq_err",			SIGN_OUT_OF_SEQUENCE },
	{ "out_of_sequence",			SIGN_OUT_OF_SEQUENCE },
	{ "implied_nak_seq_err",		SIGN_OUT_OF_SEQUENCE },
	{ "out_of_buffer",			SIGN_NO_RECEIVE },
	{ "rnr_nak_retry_err",			SIGN_NO_RECEIVE },
	{ "req_rnr_retries_exceeded",		SIGN_NO_RECEIVE },
	{ "rx_icrc_encapsulated",		SIGN_DISCARDED },
	{ "np_ecn_marked_roce_packets",		SIGN_CONGESTED },
	{ "rp_cnp_handled",			SIGN_CONGESTED },
	{ "rp_cnp_ignored",			SIGN_CONGESTED },
	{ "resp_local_length_error",		SIGN_REQUEST_FAILED },
	{ "req_remote_invalid_request",		SIGN_REQUEST_FAILED },

	/* qib */
	{ "rc_timeouts",			SIGN_RESENT },
	{ "rc_resends",				SIGN_RESENT },
	{ "seq_naks",				SIGN_OUT_OF_SEQUENCE },
	{ "rc_seqnak",				SIGN_OUT_OF_SEQUENCE },
	{ "rnr_naks",				SIGN_NO_RECEIVE },
	{ "pkt_drops",				SIGN_DISCARDED },

	/* rxe: it also has a link_downed of its own */
	{ "retry_exceeded_err",			SIGN_GAVE_UP },
	{ "completer_retry_err",		SIGN_RESENT },
	{ "out_of_seq_request",			SIGN_OUT_OF_SEQUENCE },
	{ "rcvd_seq_err",			SIGN_OUT_OF_SEQUENCE },
	{ "rcvd_rnr_err",			SIGN_NO_RECEIVE },
	{ "send_rnr_err",			SIGN_NO_RECEIVE },
	{ "retry_rnr_exceeded_err",		SIGN_NO_RECEIVE },
	{ "send_err",				SIGN_DISCARDED },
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

/* The same port in the host's earliest snapshot, if that is another than @view's. */
static const struct port *baseline_of(const struct view *view, const struct port *port)
{
	const struct moment *earliest = view->moment->machine->earliest;

	if (earliest == view->moment)
		return NULL;
	return snapshot_port(&earliest->snapshot, port->device, port->port);
}

enum count port_counted(const struct view *view, enum sign sign)
{
	const struct port *port = snapshot_port(&view->moment->snapshot, view->info->device,
						view->info->device_port);
	const struct port *baseline = port ? baseline_of(view, port) : NULL;
	enum count count = COUNT_UNKNOWN;

	/* Waits from before the baseline would otherwise lose their evidence. */
	if (baseline && view->info->resend_wait_age_ms >= view->moment->machine->earliest->lag_ms)
		baseline = NULL;
	for (size_t i = 0; port && i < ARRAY_SIZE(telling_counters); i++) {
		const char *name = telling_counters[i].name;
		const struct value *now = values_find(&port->counters, name);
		const struct value *old = baseline ? values_find(&baseline->counters, name) : NULL;

		if (!now || telling_counters[i].sign != sign)
			continue;
		if (now->value != (old ? old->value : 0))
			return COUNT_SOME;
		count = COUNT_NONE;
	}
	return count;
}

static void tell_port(struct finding *finding, const struct end *end,
		      const struct view *view, const struct port *port)
{
	evidence(finding, "%s's port %s/%u is %s%s.%s", end->name,
		 escaped(port->device), port->port, escaped(port->state),
		 port->mtu ? text(", on %s with MTU %u",
				  escaped(port->interface), port->mtu) : "",
		 counters_text(port, baseline_of(view, port)));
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
