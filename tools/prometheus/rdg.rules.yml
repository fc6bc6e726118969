# SPDX-License-Identifier: GPL-2.0
#
# Alerts for the metrics of "rdg metrics". The waiting times let a planned reload or
# reboot pass, and assume that the metrics are refreshed at least once a minute.

groups:
  - name: rdg
    rules:
      - alert: RdgNotLoaded
        expr: rdg_loaded == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "rdg is not loaded on {{ $labels.instance }}"

      - alert: RdgPeerUnreachable
        expr: max by (instance, peer) (rdg_connection_unreachable) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach {{ $labels.peer }}; run rdg why"

      - alert: RdgDuplicateAddress
        expr: sum by (instance, peer) (increase(rdg_connection_peer_returns_total[10m])) > 1.5
        labels: {severity: critical}
        annotations:
          summary: "Two hosts take turns to answer for {{ $labels.peer }}"

      - alert: RdgSocketUnread
        expr: rdg_socket_unread_seconds > 30
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.command }} on {{ $labels.instance }} does not read port {{ $labels.port }}"

      - alert: RdgLinksDropping
        expr: sum by (instance, peer) (increase(rdg_connection_drops_total[10m])) > 5
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps losing its links to {{ $labels.peer }}; run rdg why"

      - alert: RdgPathLossy
        expr: max by (instance, peer) (rate(rdg_connection_resend_wait_seconds_total[5m])) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Sends from {{ $labels.instance }} to {{ $labels.peer }} wait for resends"

      - alert: RdgPathSlow
        expr: >
          max by (instance, peer) (rdg_connection_round_trip_recent_seconds
            unless rdg_connection_round_trip_age_seconds > 60) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Round trips from {{ $labels.instance }} to {{ $labels.peer }} take over 50 ms"

      - alert: RdgBlackHole
        expr: max by (instance, peer) (rdg_connection_black_hole) == 1
        labels: {severity: warning}
        annotations:
          summary: "Large packets from {{ $labels.instance }} to {{ $labels.peer }} vanish"

      # Drop this one where hosts are meant to have only TCP.
      - alert: RdgOnFallback
        expr: max by (instance, peer) (rdg_connection_fallback) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not use its best path to {{ $labels.peer }}"

      - alert: RdgShortOfMemory
        expr: increase(rdg_rx_starved_total[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps failing to allocate receive buffers"
