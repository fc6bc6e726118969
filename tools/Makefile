# SPDX-License-Identifier: GPL-2.0
#
# Every source under rdg/ is part of the rdg program. Each line here uses
# only the lines below it:
#
#   main.c        the list of commands
#   commands/     each command's options and top level
#   perf/, why/   the benchmark and the check, and the diagnosis
#   snapshot/     a host's state, from the module or a file, and as JSON
#   util/         text, tables, options, addresses and sockets

O ?= $(abspath ../build)
OBJ := $(O)/tools
PKG_CONFIG ?= pkg-config

CFLAGS ?= -O2 -g
override CFLAGS += -Wall -Wextra -Wno-unused-parameter \
	-Wno-missing-field-initializers -pthread -MMD -MP
override CPPFLAGS += -D_GNU_SOURCE -I../include/uapi -iquote rdg -iquote ../net/rdg \
	$(shell $(PKG_CONFIG) --cflags json-c libmnl)
override LDLIBS += $(shell $(PKG_CONFIG) --libs json-c libmnl)

all: $(O)/rdg $(O)/rdg-example $(O)/rdg-blocks
	@:

$(O)/rdg: $(patsubst %.c,$(OBJ)/%.o,$(sort $(wildcard rdg/*.c rdg/*/*.c)))
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(O)/rdg-example: $(OBJ)/examples/echo.o
$(O)/rdg-blocks: $(OBJ)/examples/blocks.o
$(O)/rdg-example $(O)/rdg-blocks:
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^

$(OBJ)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

.PHONY: all
-include $(wildcard $(OBJ)/*/*.d $(OBJ)/*/*/*.d)
