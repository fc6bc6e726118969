/* SPDX-License-Identifier: GPL-2.0 */
/* Every NAME_command, in the order of --help. The includer defines COMMAND(). */
COMMAND(info)
COMMAND(why)
COMMAND(snapshot)
COMMAND(diff)
COMMAND(metrics)
COMMAND(ping)
COMMAND(send)
COMMAND(recv)
COMMAND(reset)
