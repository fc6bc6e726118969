# SPDX-License-Identifier: GPL-2.0

SCENARIOS ?=

.PHONY: bench-load

bench-load: ## time the longest waits, and recovery, under heavy load
	@scripts/deps.sh tools stock guests test
	@$(MAKE) -s selftests PROGS="puppet load_peer load_ports load_backlog load_traffic"
	@selftests/bench-load $(SCENARIOS)
