# SPDX-License-Identifier: GPL-2.0
rdg_test-y := $(addprefix net/rdg/test/, audit.o codec_test.o \
	credit_test.o delivery_test.o failover_test.o \
	fake_device.o fake_frame.o fake_memory.o fake_owner.o fake_socket.o fake_world.o \
	handshake_test.o load_test.o meter_test.o mtu_test.o pack_test.o pair.o \
	rcvbuf_test.o refusal_test.o sim.o sim_cm.o sim_dial.o sim_ledger.o \
	sim_link.o sim_memory.o sim_paths.o sim_settle.o sim_test.o sim_transfer.o \
	sndbuf_test.o state_test.o stream_test.o transfer_test.o violation_test.o \
	window_test.o)
rdg-y += net/rdg/test/exports.o
