# SPDX-License-Identifier: GPL-2.0

BENCH_ROWS ?= ## some of the rows that "make bench" prints, or rdma or tcp for a group; all by default
BENCH_WITH ?= ## some of rdg, rds, verbs, rdg-tcp, rds-tcp, tcp and release; by default all but the last
BENCH_ROUNDS ?= ## how often it measures each; by default, until BENCH_PRECISION is reached
BENCH_PRECISION ?= 5 ## how far a ratio's 95% interval may reach from it, in percent
BENCH_SECONDS ?= 1 ## the length of a measurement, in whole seconds
BENCH_SET ?= ## settings of rdg to try, as in "send_depth=16 ring_depth=64"

.PHONY: bench bench-cost

bench: ## compare rdg with RDS, raw verbs and TCP between two guests
bench-cost: ## count the instructions for a datagram at each end
bench bench-cost:
	@scripts/deps.sh tools stock guests bench
	@$(MAKE) -s tools
	@selftests/bench --rows $(BENCH_ROWS) --transports $(BENCH_WITH) \
		--rounds $(BENCH_ROUNDS) --precision $(BENCH_PRECISION) --seconds $(BENCH_SECONDS) \
		--set $(BENCH_SET) $(if $(filter bench-cost,$@),--instructions)
