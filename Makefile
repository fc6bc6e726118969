# SPDX-License-Identifier: GPL-2.0
#
# Kbuild reads the file Kbuild, not this one. A "##" comment documents a target
# or a variable for "make help".

O ?= build ## where everything is built
KDIR ?= /lib/modules/$(shell uname -r)/build ## the kernel that "make" builds for
OFA_DIR ?= /usr/src/ofa_kernel ## where a vendor's RDMA stack would be; empty ignores it
KERNEL ?= debug-6.12 ## the guests' kernel: debug-6.1, -6.12, -7.3, stock-5.10, -6.1 or -6.12
TEST ?= ## names or globs of tests, each with an optional :CASE
SHORT ?= ## 1 runs the tests that TEST names in their short forms
MODULE ?= tree ## the module that guests load: tree, or release for the last release's
CHECKS ?= ## some of checkpatch, kerneldoc, module, layers, shell, python, lua, go, manual, newest and arm64

override O := $(abspath $(O))
override OFA_DIR := $(abspath $(OFA_DIR))
export O OFA_DIR
export RDG_MODULE := $(strip $(MODULE))
export PYTHONPYCACHEPREFIX := $(O)/pycache
MAKEFLAGS += --no-print-directory

.PHONY: all module tools selftests demo test test-all list-tests shell lint clean help

all: module tools ## build the module and the tools

module: ## build build/module/rdg.ko
	@scripts/module.sh $(abspath $(KDIR)) $(O)/module

tools: ## build build/rdg and the examples
	@$(MAKE) -C tools O=$(O)

selftests: tools
	@$(MAKE) -C selftests O=$(O)

demo: ## stream a file between two guests, cut their cables, and lose nothing
	@scripts/deps.sh tools stock guests
	@$(MAKE) -s tools
	@selftests/demo

test: ## run KUnit and the selftests in guests
	@scripts/deps.sh tools guests test
	@$(MAKE) -s selftests
	@set -f; selftests/run --kernel $(KERNEL) $(if $(strip $(SHORT)),--short) $(TEST)

test-all: ## the same, with the long and extra tests in full on the debug kernel
	@$(MAKE) test TEST='*'

list-tests: ## name the tests
	@set -f; selftests/run --list $(or $(strip $(TEST)),*)

shell: ## open shells in two guests that have rdg loaded
	@scripts/deps.sh tools guests test
	@$(MAKE) -s selftests
	@selftests/shell --kernel $(KERNEL)

lint: ## run checkpatch, sparse, kernel-doc, W=1, shellcheck, flake8, mypy, luacheck, go vet and Sphinx
	@scripts/lint.sh $(CHECKS)

clean: ## remove what was built, but not the cache of kernels
	rm -rf $(O)

help: ## show this text
	@echo Targets:
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1\t/p' $(MAKEFILE_LIST) | expand -t 14 | sed 's/^/  /'
	@echo Variables:
	@sed -n 's/^\([A-Z_]*\) ?=.*## /\1\t/p' $(MAKEFILE_LIST) | expand -t 14 | sed 's/^/  /'

-include $(wildcard scripts/*.mk)
