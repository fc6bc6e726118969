#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Print the version, which the module, the program and the packages share.
sed -n 's/^#define RDG_VERSION "\(.*\)"/\1/p' "$(dirname "$0")/../net/rdg/version.h"
