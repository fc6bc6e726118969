// SPDX-License-Identifier: GPL-2.0
/*
 * Completions. Each is allocated with its send, so none is ever lost. They are not skbs on
 * sk_error_queue, because those would keep a closed socket, and with it the module.
 */
#include <net/sock.h>

#include "compat.h"
#include "outbox.h"
#include "sysctl.h"

static u32 rdg_tx_buffer_charge(void)
{
	return kmalloc_size_roundup(sizeof(struct rdg_tx_buffer));
}

static bool rdg_tx_buffer_is_reported(const struct rdg_tx_buffer *txb)
{
	if (!txb->accepted || txb->box->reports.closed)
		return false;
	return txb->notify == RDG_NOTIFY_ALWAYS ||
	       (txb->notify == RDG_NOTIFY_FAILURE && txb->outcome.error);
}

/* Zero-copy sends with consecutive numbers share a completion, as they do on TCP. */
static bool rdg_completion_merge(struct list_head *unread, const struct rdg_tx_buffer *txb)
{
	struct rdg_tx_buffer *tail = list_last_entry(unread, struct rdg_tx_buffer, node);

	if (!txb->numbered || list_empty(unread) || txb->first != tail->last + 1 ||
	    txb->first == tail->first ||
	    rdg_tx_buffer_was_copied(txb) != rdg_tx_buffer_was_copied(tail))
		return false;
	tail->last = txb->first;
	return true;
}

static void rdg_tx_buffer_release(struct rdg_buffer *buffer)
{
	struct rdg_tx_buffer *txb = container_of(buffer, struct rdg_tx_buffer, buffer);
	struct rdg_outbox *box = txb->box;
	struct rdg_completions *completions = &box->completions;
	struct list_head *unread = &completions->unread[txb->kind];
	bool reported;

	net_zcopy_put(txb->ubuf);

	spin_lock_bh(&box->lock);
	list_del(&txb->node);
	completions->nr_pinned--;
	reported = rdg_tx_buffer_is_reported(txb);
	if (reported && !rdg_completion_merge(unread, txb)) {
		txb->last = txb->first;
		list_add_tail(&txb->node, unread);
		WRITE_ONCE(completions->nr_unread, completions->nr_unread + 1);
	} else {
		rdg_account_uncharge(&box->account, rdg_tx_buffer_charge());
		kfree(txb);
	}
	if (reported && completions->readable)
		box->sk->sk_data_ready(box->sk);
	else if (reported)
		sk_error_report(box->sk);
	rdg_outbox_unlock(box);
}

/**
 * rdg_tx_buffer_create() - make an empty buffer for a datagram that is being sent
 * @box: the outbox of an open socket
 * @kind: what it is for
 *
 * Context: Process context. Takes the outbox's lock. May sleep.
 * Return: the buffer, for rdg_buffer_put(), or an error pointer: -ENOBUFS if the socket has
 * max_reports completions unread, -EDQUOT or -ENOMEM.
 */
struct rdg_tx_buffer *rdg_tx_buffer_create(struct rdg_outbox *box, enum rdg_tx_buffer_kind kind)
{
	struct rdg_tx_buffer *txb = kzalloc(sizeof(*txb), GFP_KERNEL_ACCOUNT);
	int err = 0;

	if (!txb)
		return ERR_PTR(-ENOMEM);
	rdg_buffer_init(&txb->buffer, rdg_tx_buffer_release);
	txb->box = box;
	txb->kind = kind;

	spin_lock_bh(&box->lock);
	if (box->completions.nr_unread >= rdg_sysctl(max_reports)) {
		err = -ENOBUFS;
	} else if (rdg_account_charge(&box->account, rdg_tx_buffer_charge())) {
		err = -EDQUOT;
	} else {
		list_add_tail(&txb->node, &box->completions.pinned);
		box->completions.nr_pinned++;
	}
	spin_unlock_bh(&box->lock);
	if (!err)
		return txb;
	kfree(txb);
	return ERR_PTR(err);
}

/**
 * rdg_completion_take() - remove the oldest unread completion of a kind
 * @box: the outbox
 * @kind: the kind
 *
 * Context: Process context. Takes the outbox's lock.
 * Return: the completion, for kfree(), or NULL.
 */
struct rdg_tx_buffer *rdg_completion_take(struct rdg_outbox *box, enum rdg_tx_buffer_kind kind)
{
	struct rdg_completions *completions = &box->completions;
	struct rdg_tx_buffer *txb;

	spin_lock_bh(&box->lock);
	txb = list_first_entry_or_null(&completions->unread[kind], struct rdg_tx_buffer, node);
	if (txb) {
		list_del(&txb->node);
		WRITE_ONCE(completions->nr_unread, completions->nr_unread - 1);
		rdg_account_uncharge(&box->account, rdg_tx_buffer_charge());
	}
	spin_unlock_bh(&box->lock);
	return txb;
}

/**
 * rdg_completions_next_written() - step through the buffers that transfers write to
 * @box: the outbox of a socket that can send no more
 * @left: the steps that are left; &rdg_completions.nr_pinned at first
 *
 * Context: Process context. Takes the outbox's lock. May sleep.
 * Return: the next one, with a reference, or NULL after the last. One may come twice.
 */
struct rdg_tx_buffer *rdg_completions_next_written(struct rdg_outbox *box, u32 *left)
{
	struct list_head *pinned = &box->completions.pinned;
	struct rdg_tx_buffer *txb, *found = NULL;

	for (; *left && !found; --*left) {
		spin_lock_bh(&box->lock);
		txb = list_first_entry_or_null(pinned, struct rdg_tx_buffer, node);
		if (txb) {
			list_move_tail(&txb->node, pinned);
			if (txb->buffer.dirty && refcount_inc_not_zero(&txb->buffer.references))
				found = txb;
		}
		spin_unlock_bh(&box->lock);
		cond_resched();
	}
	return found;
}

/* Frees the unread completions of a socket whose reports are closed. May sleep. */
void rdg_completions_discard(struct rdg_outbox *box)
{
	struct rdg_tx_buffer *txb;

	while ((txb = rdg_completion_take(box, RDG_TX_PAYLOAD) ?:
		      rdg_completion_take(box, RDG_TX_TRANSFER))) {
		kfree(txb);
		cond_resched();
	}
}
