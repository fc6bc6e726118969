# SPDX-License-Identifier: GPL-2.0

FUZZ_SECONDS ?= 60 ## how long "make fuzz" gives the engine's fuzzer

.PHONY: fuzz fuzz-coverage

fuzz: ## fuzz and simulate the protocol on the host, with ASan and UBSan
	@scripts/deps.sh fuzz
	@$(MAKE) -s -C selftests/fuzz O=$(O) SECONDS=$(strip $(FUZZ_SECONDS)) run

fuzz-coverage: ## show the lines of the protocol that "make fuzz" has reached
	@scripts/deps.sh fuzz
	@$(MAKE) -s -C selftests/fuzz O=$(O) COVERAGE=1 coverage
