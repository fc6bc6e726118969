# SPDX-License-Identifier: GPL-2.0

PREFIX ?= /usr/local ## where "make install" puts all but the module
DESTDIR ?= ## a directory that stands for / when installing
DOCDIR ?= $(strip $(PREFIX))/share/doc/rdg
WIRESHARK_DIR ?= $(strip $(PREFIX))/lib/wireshark/plugins

installer = DESTDIR='$(strip $(DESTDIR))' PREFIX='$(strip $(PREFIX))' \
	DOCDIR='$(DOCDIR)' WIRESHARK_DIR='$(WIRESHARK_DIR)' \
	KDIR='$(abspath $(KDIR))' scripts/install.sh

.PHONY: install install-tools install-dkms uninstall deb rpm test-install

install: module tools ## install the module for KDIR, the program, header and manual
	@$(installer) install module tools

install-tools: tools
	@$(installer) install tools

install-dkms:
	@$(installer) install dkms

uninstall: ## remove what "make install" installed
	@$(installer) uninstall module tools

deb: ## build the packages rdg-dkms and rdg-tools in build/deb
	@scripts/deps.sh tools deb
	@scripts/deb.sh $(O)/deb

rpm: ## build the same as RPM packages in build/rpm
	@scripts/rpm.sh $(O)/rpm

test-install: ## install, use and remove rdg in guests, both ways
	@scripts/deps.sh tools deb guests installation
	@selftests/installation
