# SPDX-License-Identifier: GPL-2.0-only OR MIT

obj-m := ktwheel.o

ktwheel-y := $(addprefix module/, main.o abi.o account.o budget.o claim.o deliver.o drive.o)
ktwheel-y += $(addprefix module/, file.o ioctl.o memory.o mmap.o ranges.o read.o send.o)
ktwheel-y += $(addprefix module/, signals.o target.o trace.o)
ktwheel-y += $(addprefix module/core/, advance.o chunks.o expiry.o look.o posts.o)
ktwheel-y += $(addprefix module/core/, request.o setup.o)

ccflags-y := -I$(src)/module -I$(src)/uapi
ccflags-y += -DKTWHEEL_VERSION='"$(file <$(src)/VERSION)"'
# Before 5.18 the kernel is C89.
ccflags-y += -std=gnu11 -Wno-declaration-after-statement

# The probes run at every build, since the last one may have been for another kernel.
filechk_probes = $(CONFIG_SHELL) $(src)/module/probe.sh $(CC) $(c_flags)

$(obj)/ktwheel-probes.h: FORCE
	$(call filechk,probes)

$(addprefix $(obj)/,$(ktwheel-y)): $(obj)/ktwheel-probes.h
ccflags-y += -I$(obj)
clean-files := ktwheel-probes.h
