# SPDX-License-Identifier: GPL-2.0-only OR MIT

obj-m := ktwheel.o

ktwheel-y := $(addprefix module/, main.o abi.o drive.o file.o ioctl.o limits.o memory.o read.o)
ktwheel-y += $(addprefix module/core/, expiry.o request.o wheel.o)

ccflags-y := -I$(src)/module -I$(src)/uapi
ccflags-y += -DKTWHEEL_VERSION='"$(file <$(src)/VERSION)"'
