# SPDX-License-Identifier: GPL-2.0

.PHONY: bench-recovery

bench-recovery: ## time recovery from cuts, and stalls under packet loss
	@scripts/deps.sh tools stock guests test
	@$(MAKE) -s selftests PROGS=traffic
	@selftests/bench-recovery
