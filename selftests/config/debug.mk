# SPDX-License-Identifier: GPL-2.0
#
# Read by each make of a debug kernel's build. Instrumented code is slow to
# compile and to emulate, so KASAN and UBSAN check only the parts of the kernel
# that handle rdg's memory. Modules built against that kernel are checked whole.

rdg-checked := drivers/infiniband/% io_uring kernel kernel/locking kernel/rcu \
	kernel/sched kernel/time lib lib/kunit net net/core

ifneq ($(filter-out $(rdg-checked),$(obj)),)
KASAN_SANITIZE := n
UBSAN_SANITIZE := n
endif

# These wait on sockets, or read the table of sysctls.
KASAN_SANITIZE_eventpoll.o := y
KASAN_SANITIZE_select.o := y
KASAN_SANITIZE_proc_sysctl.o := y

# These are checkers themselves, and run on every lock and timer.
KASAN_SANITIZE_lockdep.o := n
UBSAN_SANITIZE_lockdep.o := n
KASAN_SANITIZE_debugobjects.o := n
UBSAN_SANITIZE_debugobjects.o := n
