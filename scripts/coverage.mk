# SPDX-License-Identifier: GPL-2.0

.PHONY: coverage

coverage: ## run the tests under gcov; fail below 90% of the module's lines
	@rm -rf $(O)/coverage/runs
	@RDG_GCOV=1 $(MAKE) test-all O=$(O)/coverage
	@selftests/coverage $(O)/coverage/$(strip $(KERNEL)) $(O)/coverage/runs/*
