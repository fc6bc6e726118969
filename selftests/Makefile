# SPDX-License-Identifier: GPL-2.0
#
# Each NAME.c is a program on the guests' PATH. All are linked with what they
# use of common/*.c and of LDLIBS.

O ?= $(abspath ../build)
OUT := $(O)/selftests
LINUX := $(shell ../scripts/kernel.sh source-6.12)

# Programs that are also built for 32 bits, as NAME32.
COMPAT := socket_test info_test

PROGS ?= $(basename $(wildcard *.c)) $(COMPAT:%=%32)
COMMON := $(wildcard common/*.c)

CFLAGS ?= -O2 -g
override CFLAGS += -Wall -Werror -pthread -MMD -MP
override CPPFLAGS += -D_GNU_SOURCE= -I../include/uapi -isystem $(LINUX)/tools/testing/selftests
LDLIBS := -Wl,--as-needed -lrdmacm -libverbs -lm

all: $(PROGS:%=$(OUT)/%)
	@:

$(OUT)/%32: $(OUT)/obj32/%.o $(OUT)/obj32/common.a
	$(CC) -m32 -static $(CFLAGS) -o $@ $^ -lm

$(OUT)/%: $(OUT)/obj64/%.o $(OUT)/obj64/common.a
	$(CC) $(CFLAGS) -o $@ $^ $(LDLIBS)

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
.SECONDARY:
-include $(wildcard $(OUT)/obj*/*.d $(OUT)/obj*/*/*.d)
