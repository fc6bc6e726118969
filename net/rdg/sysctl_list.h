/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Every setting under net.rdg: name, default, minimum, maximum. The includer
 * defines RDG_SYSCTL(). Documentation/settings.rst explains them.
 */

/* These apply to links made afterwards. */
RDG_SYSCTL(frame_size, 32768, RDG_FRAME_MIN, RDG_FRAME_MAX)
RDG_SYSCTL(ring_depth, 32, RDG_DEPTH_MIN, RDG_DEPTH_MAX)
RDG_SYSCTL(send_depth, 6, 2, RDG_SEND_DEPTH_MAX)
/* 4.096 us << ack_timeout. With 0 a queue pair would wait for ever. */
RDG_SYSCTL(ack_timeout, 15, 8, RDG_ACK_TIMEOUT_MAX)
/* Some devices take 7 for infinity. */
RDG_SYSCTL(retry_count, 6, 0, 6)

RDG_SYSCTL(ack_delay_ms, 5, 1, 1000)
/* 0 turns off the probes, and with them peer_timeout_ms. */
RDG_SYSCTL(keepalive_ms, 2000, 0, 3600000)
RDG_SYSCTL(peer_timeout_ms, 10000, 100, 3600000)
RDG_SYSCTL(unreachable_ms, 3000, 0, 3600000)
RDG_SYSCTL(connect_timeout_ms, 750, 100, 60000)
RDG_SYSCTL(reconnect_max_ms, 1000, 10, 60000)
RDG_SYSCTL(failover_ms, 120, 10, 3600000)
/* 0 keeps idle links. */
RDG_SYSCTL(idle_timeout_ms, 120000, 0, 86400000)
RDG_SYSCTL(orphan_timeout_ms, 60000, 0, 3600000)
/* As long as the kernel believes a path MTU. */
RDG_SYSCTL(mtu_retry_ms, 600000, 100, 86400000)

/* As a program would pass them to SO_SNDBUF and SO_RCVBUF. */
RDG_SYSCTL(wmem_default, 2097152, 4096, 268435456)
RDG_SYSCTL(rmem_default, 4194304, 4096, 268435456)

RDG_SYSCTL(max_connections, 2048, 1, 1048576)
RDG_SYSCTL(max_incoming, 1024, 0, 1048576)
RDG_SYSCTL(max_reports, 1024, 1, 65536)
/* Replaced at load by a sixteenth of the host's memory. */
RDG_SYSCTL(max_ring_kbytes, 65536, 0, INT_MAX)
RDG_SYSCTL(full_links, 8, 0, 1048576)
/* A quarter of the smallest swiotlb. */
RDG_SYSCTL(max_bounce_kbytes, 16384, 256, INT_MAX)
/* Replaced at load by an eighth of the host's memory. */
RDG_SYSCTL(max_orphan_kbytes, 131072, 0, INT_MAX)
/* These do not apply to sockets that were made with CAP_NET_ADMIN. */
RDG_SYSCTL(max_user_connections, 512, 0, 1048576)
RDG_SYSCTL(max_user_sockets, 4096, 0, 16777216)
/* Replaced at load by a sixteenth of the host's memory. */
RDG_SYSCTL(max_user_kbytes, 65536, 64, INT_MAX)
