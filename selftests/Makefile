# SPDX-License-Identifier: GPL-2.0
#
# In guest/cases/ and guest/tools/, each NAME.c, and each folder NAME with a
# main.c, is a program on the guests' PATH. All are linked with what they use of
# guest/common/*.c and of LDLIBS.

O ?= $(abspath ../build)
OUT := $(O)/selftests
LINUX := $(shell ../scripts/kernel.sh source-6.12)

# Programs that are also built for 32 bits, as NAME32.
COMPAT := socket_test info_test transfer_test

# Cases run in the order in which their files are linked: these, then any others.
socket_test-first := addresses datagrams waiting closing arguments uring
report_test-first := reports deadlines outages
rds_test-first := rds_options rds_tables lanes rds_rdma
transfer_test-first := ranges atomics refusals regions zerocopy

ROOTS := guest/cases guest/tools
PATHS := $(basename $(wildcard $(ROOTS:=/*.c))) \
	 $(patsubst %/main.c,%,$(wildcard $(ROOTS:=/*/main.c)))
PROGS ?= $(notdir $(PATHS)) $(COMPAT:%=%32) ask-go
COMMON := $(wildcard guest/common/*.c)

CFLAGS ?= -O2 -g
override CFLAGS += -Wall -Werror -pthread -MMD -MP
override CPPFLAGS += -D_GNU_SOURCE= -Iguest -I../include/uapi \
	-isystem $(LINUX)/tools/testing/selftests
LDLIBS := -Wl,--as-needed -lrdmacm -libverbs -lm

all: $(PROGS:%=$(OUT)/%)
	@:

$(OUT)/ask-go: ../tools/examples/ask.go
	CGO_ENABLED=0 GOCACHE=$(O)/go-cache go build -o $@ $<

# $(call objects,PATH,BITS)
sources = $($(notdir $1)-first:%=$1/%.c) $(sort $(wildcard $1.c $1/*.c))
objects = $(patsubst %.c,$(OUT)/obj$2/%.o,$(call sources,$1)) $(OUT)/obj$2/common.a

define program
$(OUT)/$(notdir $1): $(call objects,$1,64)
	$$(CC) $$(CFLAGS) -o $$@ $$^ $$(LDLIBS)

$(OUT)/$(notdir $1)32: $(call objects,$1,32)
	$$(CC) -m32 -static $$(CFLAGS) -o $$@ $$^ -lm
endef
$(foreach path,$(PATHS),$(eval $(call program,$(path))))

define word_size
$(OUT)/obj$1/%.o: %.c
	@mkdir -p $$(@D)
	$$(CC) -m$1 $$(CPPFLAGS) $$(CFLAGS) -c -o $$@ $$<

$(OUT)/obj$1/common.a: $(COMMON:%.c=$(OUT)/obj$1/%.o)
	@mkdir -p $$(@D)
	$$(RM) $$@
	$$(AR) rcs $$@ $$^
endef
$(foreach bits,32 64,$(eval $(call word_size,$(bits))))

.PHONY: all
-include $(wildcard $(OUT)/obj*/guest/*/*.d $(OUT)/obj*/guest/*/*/*.d)
