# SPDX-License-Identifier: GPL-2.0
#
# The protocol layer, unchanged, in programs for the host.

O ?= $(abspath ../../build)
OUT := $(O)/fuzz$(if $(COVERAGE),-coverage)
CORPUS := $(O)/fuzz/corpus
SECONDS ?= 60
LINUX := $(shell ../../scripts/kernel.sh source-6.12)
RDG := ../../net/rdg

CC := clang
CFLAGS := -O1 -g -Wall -Werror -MMD -MP -fno-strict-aliasing
CFLAGS += -fsanitize=address,undefined -fno-sanitize-recover=all
CFLAGS += $(if $(COVERAGE),-fprofile-instr-generate -fcoverage-mapping)
CPPFLAGS := -include shim.h -isystem $(OUT)/include -I../../include -I$(RDG)
CPPFLAGS += '-D__packed=__attribute__((packed))' '-DEXPORT_SYMBOL(symbol)='

# shim.h stands in for the first kind. The second is the kernel's own.
EMPTY := bitops compiler export kernel log2 math64 minmax mm poison slab stringify
BORROWED := list rbtree rbtree_augmented
HEADERS := $(patsubst %,$(OUT)/include/linux/%.h,$(EMPTY) $(BORROWED))

objects = $(patsubst %.c,$(OUT)/%.o,$(notdir $(wildcard $1)))
PROTO := $(call objects,$(RDG)/proto/*.c)
FAKE := $(call objects,$(RDG)/test/fake_*.c) $(OUT)/audit.o
SIM := $(filter-out %_test.o,$(call objects,$(RDG)/test/sim*.c))
COMMON := $(PROTO) $(FAKE) $(OUT)/shim.o $(OUT)/rbtree.o

vpath %.c $(RDG)/proto $(RDG)/test

all: $(OUT)/simulate $(addprefix $(OUT)/fuzz_,dial engine handshake stream)
	@:

# Inputs that fail are saved in OUT. The corpus grows from one run to the next.
fuzz = mkdir -p $(CORPUS)/$1 && $(OUT)/fuzz_$1 -artifact_prefix=$(OUT)/ -timeout=60 \
	-verbosity=0 -print_funcs=0 -print_final_stats=1 $2 $(CORPUS)/$1

run: all
	echo "Fuzzing the handshake"
	$(call fuzz,handshake,-max_len=80 -runs=2000000)
	echo "Fuzzing the stream parser"
	$(call fuzz,stream,-max_len=64 -runs=200000)
	echo "Fuzzing the decisions about dials"
	$(call fuzz,dial,-max_len=200 -runs=2000000)
	echo "Fuzzing the engine for $(SECONDS) s"
	$(call fuzz,engine,-max_len=1024 -max_total_time=$(SECONDS))
	echo "Simulating from new seeds"
	$(OUT)/simulate $$(date +%s)0000 $$(($(SECONDS) * 50))

coverage: export LLVM_PROFILE_FILE := $(OUT)/%p.profraw
coverage: all
	$(RM) $(OUT)/*.profraw
	$(call fuzz,handshake,-runs=0)
	$(call fuzz,stream,-runs=0)
	$(call fuzz,dial,-runs=0)
	$(call fuzz,engine,-runs=0)
	$(OUT)/simulate 1 500
	llvm-profdata merge -o $(OUT)/profile $(OUT)/*.profraw
	llvm-cov report -instr-profile $(OUT)/profile $(OUT)/simulate \
		-ignore-filename-regex='(test|fuzz|lib|linux)/[a-z_]*\.[ch]$$' -show-region-summary=0

$(OUT)/simulate: $(OUT)/simulate.o $(SIM) $(COMMON)
	$(CC) $(CFLAGS) -o $@ $^

$(OUT)/fuzz_%: $(OUT)/fuzz_%.o $(COMMON)
	$(CC) $(CFLAGS) -fsanitize=fuzzer -o $@ $^

# Only the protocol's own branches guide the fuzzer.
$(PROTO): CFLAGS += -fsanitize=fuzzer-no-link

$(OUT)/%.o: %.c | $(HEADERS)
	$(CC) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(OUT)/rbtree.o: $(LINUX)/tools/lib/rbtree.c | $(HEADERS)
	$(CC) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(HEADERS):
	@mkdir -p $(@D)
	cp $(if $(filter $(BORROWED),$(basename $(@F))),$(LINUX)/tools/include/linux/$(@F),/dev/null) $@

.PHONY: all run coverage
.SECONDARY:
-include $(wildcard $(OUT)/*.d)
