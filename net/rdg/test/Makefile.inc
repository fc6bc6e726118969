# SPDX-License-Identifier: GPL-2.0
rdg_test-y := $(addprefix net/rdg/test/, \
	audit.o fake_frame.o fake_host.o fake_socket.o fake_world.o pair.o \
	sim.o sim_cm.o sim_dial.o sim_ledger.o sim_link.o sim_settle.o \
	codec_test.o credit_test.o delivery_test.o gate_test.o handshake_test.o \
	load_test.o pack_test.o refusal_test.o share_test.o sim_test.o state_test.o \
	violation_test.o)
rdg-y += net/rdg/test/exports.o
