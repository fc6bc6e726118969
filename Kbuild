# SPDX-License-Identifier: GPL-2.0

obj-m += rdg.o

rdg-y := $(addprefix net/rdg/, addr.o buffer.o lanes.o main.o netns.o pernet.o \
	quota.o sysctl.o trace.o)
rdg-$(CONFIG_MEMCG) += net/rdg/cgroup.o
rdg-y += $(addprefix net/rdg/proto/, codec.o dial.o engine.o failover.o \
	handshake.o initiator.o meter.o mtu.o pack.o rcvbuf.o rx.o rx_flow.o state.o \
	stream.o sweep.o target.o transfer.o tx.o tx_flow.o window.o)
rdg-y += $(addprefix net/rdg/rails/, own.o pairs.o peers.o)
rdg-y += $(addprefix net/rdg/link/, kinds.o link.o loop.o)
rdg-y += $(addprefix net/rdg/link/rdma/, access.o budget.o cm.o device.o lease.o \
	listen.o notify.o page_cache.o qp.o recv.o request.o route.o send.o sizes.o slots.o)
rdg-y += $(addprefix net/rdg/link/tcp/, connect.o listen.o recv.o send.o)
rdg-y += $(addprefix net/rdg/queue/, completion.o dest.o outbox.o port.o \
	region.o report.o rx_dgram.o sndbuf.o tx_dgram.o)
rdg-y += $(addprefix net/rdg/conn/, batch.o deliver.o expiry.o history.o info.o \
	io.o machine.o measure.o paths.o ping.o probe.o reap.o request.o revoke.o \
	sched.o size.o submit.o table.o timer.o transfer.o turns.o usage.o watch.o)
rdg-y += $(addprefix net/rdg/sock/, address.o af_rdg.o control.o info.o \
	lend.o rds.o rds_info.o rds_rdma.o recv.o send.o sizes.o sockopt.o)

ccflags-y := -I$(src)/include -I$(src)/net/rdg -I$(obj) \
	-include $(src)/net/rdg/backports.h -D'pr_fmt(fmt)=KBUILD_MODNAME ": " fmt'

# A vendor's RDMA stack replaces the kernel's modules, so its headers and symbol
# versions must win. It has a tree for each kernel, or else a single one. Where
# "default" is a link to the first kind, it may be another kernel's.
OFA_DIR ?= /usr/src/ofa_kernel
ofa-trees := $(shell uname -m)/$(KERNELRELEASE) $(KERNELRELEASE) \
	$(filter default,$(notdir $(realpath $(OFA_DIR)/default))) .
ofa := $(if $(OFA_DIR),$(dir $(firstword $(wildcard $(ofa-trees:%=$(OFA_DIR)/%/Module.symvers)))))
ifneq ($(ofa),)
LINUXINCLUDE := -I$(ofa)include -I$(ofa)include/uapi $(LINUXINCLUDE) \
	$(addprefix -include ,$(wildcard $(ofa)include/linux/compat-2.6.h))
KBUILD_EXTRA_SYMBOLS += $(ofa)Module.symvers
endif

ifeq ($(CONFIG_RDG_KUNIT_TEST),m)
obj-m += rdg_test.o
include $(src)/net/rdg/test/Makefile.inc
endif

ifdef RDG_STRICT
include $(src)/net/rdg/test/strict/Makefile.inc
endif

ifdef RDG_GCOV
GCOV_PROFILE := y
endif

# Distributions backport, so features are found by compiling, not by version.
rdg-probes := $(src)/net/rdg/probes.c
quiet_cmd_probe = PROBE   $@
      cmd_probe = for f in $$(sed -n 's/^.ifdef PROBE_//p' $(rdg-probes)); do \
			if $(CC) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) $(KBUILD_CPPFLAGS) \
				$(KBUILD_CFLAGS) -DKBUILD_MODNAME='"rdg"' -DPROBE_$$f \
				-include $(srctree)/include/linux/compiler_types.h \
				-fsyntax-only $(rdg-probes) 2>/dev/null; \
			then echo "$(pound)define RDG_HAVE_$$f"; fi; \
		done >$@

$(obj)/rdg_features.h: $(rdg-probes) $(objtree)/include/generated/autoconf.h FORCE
	$(call if_changed,probe)

$(addprefix $(obj)/, $(rdg-y) $(rdg_test-y)): $(obj)/rdg_features.h
targets += rdg_features.h
clean-files += rdg_features.h
