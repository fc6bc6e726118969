// SPDX-License-Identifier: GPL-2.0
/*
 * The sender's work that grows with its backlog, cut into short steps. Between
 * two steps, datagrams may be queued and resolved, and frames may come and go.
 */
#include "tx.h"

/* A port that stays busy is tried less and less often, down to every 16th retry. */
#define RDG_MAX_PAUSE 15

/*
 * Has rdg_tx_tidy() resolve with @verdict the datagrams from @flow->next on
 * whose ids are lower than @below. The caller must go on to
 * rdg_tx_flow_update().
 */
void rdg_tx_flow_fail(struct rdg_tx_flow *flow, u64 below, enum rdg_verdict verdict)
{
	flow->mode = RDG_FLOW_FAILING;
	flow->fail_below = below;
	flow->verdict = verdict;
}

static void rdg_tx_flow_fail_one(struct rdg_tx *tx, struct rdg_tx_flow *flow)
{
	if (flow->next && flow->next->id < flow->fail_below)
		rdg_tx_flow_resolve(tx, flow->next, flow->verdict);
	else
		flow->mode = RDG_FLOW_OPEN;
	rdg_tx_flow_update(tx, flow);
}

static void rdg_tx_flow_retry(struct rdg_tx *tx, struct rdg_tx_flow *flow)
{
	if (flow->paused++ < flow->pause) {
		list_move_tail(&flow->node, &tx->delayed);
		return;
	}
	flow->paused = 0;
	flow->pause = min(2 * flow->pause + 1, RDG_MAX_PAUSE);
	flow->mode = RDG_FLOW_OPEN;
	rdg_tx_flow_update(tx, flow);
}

static void rdg_tx_flow_rewind(struct rdg_tx *tx, struct rdg_tx_flow *flow)
{
	rdg_tx_flow_take_back(tx, flow, 0);
	flow->mode = RDG_FLOW_OPEN;
	flow->resume = false;
	flow->last_seq = 0;
	rdg_tx_flow_update(tx, flow);
}

/*
 * Rewinds the flows that have unacknowledged datagrams, and puts them first in
 * the order in which they sent. Otherwise, on links that keep failing early, the
 * same port could be last every time. %RDG_MAX_UNACKED bounds this step.
 */
static void rdg_tx_rewind_unacked(struct rdg_tx *tx)
{
	LIST_HEAD(first);

	while (!list_empty(&tx->unacked)) {
		struct rdg_tx_flow *flow;

		flow = list_first_entry(&tx->unacked, struct rdg_tx_entry, unacked)->flow;
		rdg_tx_flow_rewind(tx, flow);
		list_move_tail(&flow->node, &first);
	}
	list_splice(&first, &tx->active);
}

/*
 * Has rdg_tx_tidy() apply @sweep to every flow. This replaces any sweep that is
 * under way, which is safe only if both are rewinds.
 */
void rdg_tx_sweep(struct rdg_tx *tx, enum rdg_sweep sweep)
{
	tx->sweep = sweep;
	tx->sweep_port = 0;
}

static void rdg_tx_sweep_one(struct rdg_tx *tx)
{
	struct rdg_tx_flow *flow = rdg_tx_flow_from(tx, tx->sweep_port);

	if (!flow) {
		tx->sweep = RDG_SWEEP_NONE;
		return;
	}
	tx->sweep_port = flow->port + 1;

	if (tx->sweep == RDG_SWEEP_REWIND) {
		rdg_tx_flow_rewind(tx, flow);
		return;
	}
	if (tx->sweep == RDG_SWEEP_RESET)
		rdg_tx_flow_fail(flow, max(flow->exposed_below, flow->touched_below),
				 RDG_VERDICT_RESET);
	else
		rdg_tx_flow_fail(flow, U64_MAX, RDG_VERDICT_EXPIRED);
	rdg_tx_flow_update(tx, flow);
}

/*
 * Takes one step, or returns false if there is none to take. Failing comes first,
 * because a rewind would make a flow forget that it was refused.
 */
bool rdg_tx_tidy(struct rdg_tx *tx)
{
	if (!list_empty(&tx->failing))
		rdg_tx_flow_fail_one(tx, list_first_entry(&tx->failing, struct rdg_tx_flow, node));
	else if (tx->sweep && !list_empty(&tx->unacked))
		rdg_tx_rewind_unacked(tx);
	else if (tx->sweep)
		rdg_tx_sweep_one(tx);
	else if (!list_empty(&tx->retrying))
		rdg_tx_flow_retry(tx, list_first_entry(&tx->retrying, struct rdg_tx_flow, node));
	else
		return false;
	return true;
}
