# SPDX-License-Identifier: GPL-2.0

SECONDS ?= 1800 ## how long "make soak" runs
SEED ?= ## the seed of its faults and datagrams, random by default
PATHS ?= all ## its paths: all for two rails and TCP, or one

.PHONY: soak

soak: ## account for every datagram among four guests under random faults
	@RDG_SOAK_SECONDS=$(strip $(SECONDS)) RDG_SOAK_SEED=$(strip $(SEED)) \
		RDG_SOAK_PATHS=$(strip $(PATHS)) $(MAKE) test TEST=soak.random_faults
