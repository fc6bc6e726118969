// SPDX-License-Identifier: GPL-2.0
/* What the KUnit module calls. This is linked into rdg.ko, in builds with tests only. */
#include <linux/export.h>

#include "../proto/dial.h"
#include "../proto/engine.h"
#include "../proto/failover.h"
#include "../proto/meter.h"
#include "../proto/stream.h"
#include "../proto/window.h"
#include "../queue/sndbuf.h"

EXPORT_SYMBOL_GPL(rdg_attempt_ms);
EXPORT_SYMBOL_GPL(rdg_backoff_ms);
EXPORT_SYMBOL_GPL(rdg_chunk_decode);
EXPORT_SYMBOL_GPL(rdg_chunk_encode);
EXPORT_SYMBOL_GPL(rdg_dial_answer);
EXPORT_SYMBOL_GPL(rdg_dial_decide);
EXPORT_SYMBOL_GPL(rdg_dial_end_attempt);
EXPORT_SYMBOL_GPL(rdg_dial_end_link);
EXPORT_SYMBOL_GPL(rdg_dial_hold);
EXPORT_SYMBOL_GPL(rdg_dial_join);
EXPORT_SYMBOL_GPL(rdg_dial_offer);
EXPORT_SYMBOL_GPL(rdg_dial_timeout_ms);
EXPORT_SYMBOL_GPL(rdg_engine_abandon);
EXPORT_SYMBOL_GPL(rdg_engine_destroy);
EXPORT_SYMBOL_GPL(rdg_engine_due);
EXPORT_SYMBOL_GPL(rdg_engine_forget);
EXPORT_SYMBOL_GPL(rdg_engine_init);
EXPORT_SYMBOL_GPL(rdg_engine_input);
EXPORT_SYMBOL_GPL(rdg_engine_output);
EXPORT_SYMBOL_GPL(rdg_engine_start);
EXPORT_SYMBOL_GPL(rdg_engine_stop);
EXPORT_SYMBOL_GPL(rdg_engine_tidy);
EXPORT_SYMBOL_GPL(rdg_failover_accept);
EXPORT_SYMBOL_GPL(rdg_failover_add);
EXPORT_SYMBOL_GPL(rdg_failover_choose);
EXPORT_SYMBOL_GPL(rdg_failover_dial);
EXPORT_SYMBOL_GPL(rdg_failover_has_choice);
EXPORT_SYMBOL_GPL(rdg_failover_init);
EXPORT_SYMBOL_GPL(rdg_failover_link_ended);
EXPORT_SYMBOL_GPL(rdg_failover_link_up);
EXPORT_SYMBOL_GPL(rdg_failover_next_probe);
EXPORT_SYMBOL_GPL(rdg_failover_probe_ended);
EXPORT_SYMBOL_GPL(rdg_failover_review);
EXPORT_SYMBOL_GPL(rdg_failover_verdict);
EXPORT_SYMBOL_GPL(rdg_handshake_check);
EXPORT_SYMBOL_GPL(rdg_handshake_check_reply);
EXPORT_SYMBOL_GPL(rdg_handshake_settle);
EXPORT_SYMBOL_GPL(rdg_header_decode);
EXPORT_SYMBOL_GPL(rdg_header_encode);
EXPORT_SYMBOL_GPL(rdg_hello_decode);
EXPORT_SYMBOL_GPL(rdg_hello_encode);
EXPORT_SYMBOL_GPL(rdg_host_share_init);
EXPORT_SYMBOL_GPL(rdg_initiator_is_ignored);
EXPORT_SYMBOL_GPL(rdg_initiator_offered);
EXPORT_SYMBOL_GPL(rdg_meter_begin_sample);
EXPORT_SYMBOL_GPL(rdg_meter_best_recent);
EXPORT_SYMBOL_GPL(rdg_meter_end_sample);
EXPORT_SYMBOL_GPL(rdg_meter_heard);
EXPORT_SYMBOL_GPL(rdg_meter_start);
EXPORT_SYMBOL_GPL(rdg_mtu_end_link);
EXPORT_SYMBOL_GPL(rdg_mtu_is_outdated);
EXPORT_SYMBOL_GPL(rdg_mtu_lift_cap);
EXPORT_SYMBOL_GPL(rdg_mtu_limit);
EXPORT_SYMBOL_GPL(rdg_operands_apply);
EXPORT_SYMBOL_GPL(rdg_operands_decode);
EXPORT_SYMBOL_GPL(rdg_operands_encode);
EXPORT_SYMBOL_GPL(rdg_path_hold_ms);
EXPORT_SYMBOL_GPL(rdg_port_share_init);
EXPORT_SYMBOL_GPL(rdg_probe_offer);
EXPORT_SYMBOL_GPL(rdg_rcvbuf_admit);
EXPORT_SYMBOL_GPL(rdg_rcvbuf_close);
EXPORT_SYMBOL_GPL(rdg_rcvbuf_init);
EXPORT_SYMBOL_GPL(rdg_rcvbuf_leave);
EXPORT_SYMBOL_GPL(rdg_rcvbuf_release);
EXPORT_SYMBOL_GPL(rdg_rcvbuf_serve);
EXPORT_SYMBOL_GPL(rdg_rcvbuf_wait);
EXPORT_SYMBOL_GPL(rdg_record_decode);
EXPORT_SYMBOL_GPL(rdg_record_encode);
EXPORT_SYMBOL_GPL(rdg_rx_collect);
EXPORT_SYMBOL_GPL(rdg_rx_flow_find);
EXPORT_SYMBOL_GPL(rdg_rx_is_hoarding);
EXPORT_SYMBOL_GPL(rdg_session_accept);
EXPORT_SYMBOL_GPL(rdg_session_is_stale);
EXPORT_SYMBOL_GPL(rdg_session_join);
EXPORT_SYMBOL_GPL(rdg_sndbuf_give);
EXPORT_SYMBOL_GPL(rdg_sndbuf_has_room);
EXPORT_SYMBOL_GPL(rdg_sndbuf_take);
EXPORT_SYMBOL_GPL(rdg_state_step);
EXPORT_SYMBOL_GPL(rdg_stream_advance);
EXPORT_SYMBOL_GPL(rdg_stream_expect_frame);
EXPORT_SYMBOL_GPL(rdg_stream_expect_hello);
EXPORT_SYMBOL_GPL(rdg_stream_put_prefix);
EXPORT_SYMBOL_GPL(rdg_stream_room);
EXPORT_SYMBOL_GPL(rdg_target_moved);
EXPORT_SYMBOL_GPL(rdg_tx_queue);
EXPORT_SYMBOL_GPL(rdg_tx_resolve);
EXPORT_SYMBOL_GPL(rdg_tx_retry);
EXPORT_SYMBOL_GPL(rdg_window_completed);
EXPORT_SYMBOL_GPL(rdg_window_init);
EXPORT_SYMBOL_GPL(rdg_window_posted);
