# SPDX-License-Identifier: GPL-2.0
rdg-redirect := -include $(src)/net/rdg/test/strict/redirect.h
$(foreach o, $(filter net/rdg/link/rdma/%, $(rdg-y)), $(eval CFLAGS_$(o) += $(rdg-redirect)))
rdg-y += $(addprefix net/rdg/test/strict/, cm.o dma.o profile.o qp.o)
