# SPDX-License-Identifier: GPL-2.0

.PHONY: bench-recovery

bench-recovery: ## time failover, recovery from cuts, and stalls under packet loss
	@scripts/deps.sh tools stock guests test
	@$(MAKE) -s selftests PROGS=traffic
	@selftests/bench-recovery $(if $(strip $(CUTS)),--cuts $(CUTS)) $(SCENARIOS)
