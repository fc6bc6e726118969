/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDG_COMMANDS_H
#define RDG_COMMANDS_H

#include "util/command.h"

/* main.c lists them. */
extern const struct command info_command;
extern const struct command why_command;
extern const struct command snapshot_command;
extern const struct command diff_command;
extern const struct command metrics_command;
extern const struct command ping_command;
extern const struct command send_command;
extern const struct command recv_command;
extern const struct command perf_command;
extern const struct command reset_command;

#endif /* RDG_COMMANDS_H */
