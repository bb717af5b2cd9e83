# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Installing, uninstalling and packaging.

# $(call directory,NAME,GNU_NAME,DEFAULT): the command line may use either name.
define directory
ifeq ($$(origin $(2)),command line)
$(1) = $$($(2))
else
$(1) ?= $(3)
$(2) = $$($(1))
endif
export $(1)
endef

$(eval $(call directory,PREFIX,prefix,/usr/local))
# These are under PREFIX, unless absolute.
$(eval $(call directory,BINDIR,bindir,bin))
$(eval $(call directory,LIBDIR,libdir,lib))
$(eval $(call directory,INCLUDEDIR,includedir,include))
$(eval $(call directory,MANDIR,mandir,share/man))
$(eval $(call directory,DOCDIR,docdir,share/doc/ktwheel))

export DESTDIR
installer = $(Q)BUILD=$(BUILD) VERSION=$(VERSION) SOVERSION=$(SOVERSION) \
	    ATOMIC_LDLIBS=$(ATOMIC_LDLIBS) userlib/install/install.sh

install: userlib module
	$(installer) install userlib module system

install-userlib: userlib
	$(installer) install userlib

install-dkms:
	$(installer) install dkms system

uninstall:
	$(installer) uninstall dkms module system userlib

deb:
	$(Q)debian/build.sh $(BUILD)/deb

.PHONY: install install-userlib install-dkms uninstall deb
