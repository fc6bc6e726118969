/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDG_OBSTACLE_H
#define RDG_OBSTACLE_H

/* Why a connected socket has no link, with advice; NULL if nothing failed. */
const char *socket_obstacle(int fd);

#endif /* RDG_OBSTACLE_H */
