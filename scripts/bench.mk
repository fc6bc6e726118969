# SPDX-License-Identifier: GPL-2.0

BENCH_ROWS ?= ## some of the rows that "make bench" prints, or rdma or tcp for a group; all by default
BENCH_WITH ?= ## some of rdg, rds, verbs, rdg-tcp, rds-tcp and tcp; all by default
BENCH_ROUNDS ?= 3 ## how often it measures each
BENCH_SECONDS ?= 2 ## for how long, in whole seconds
BENCH_SET ?= ## settings of rdg to try, as in "send_depth=16 ring_depth=64"

.PHONY: bench

bench: ## compare rdg with RDS, raw verbs and TCP between two guests
	@scripts/deps.sh tools stock guests bench
	@$(MAKE) -s tools
	@selftests/bench --rows $(BENCH_ROWS) --transports $(BENCH_WITH) \
		--rounds $(BENCH_ROUNDS) --seconds $(BENCH_SECONDS) --set $(BENCH_SET)
