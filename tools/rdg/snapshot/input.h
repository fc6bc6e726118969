/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDG_INPUT_H
#define RDG_INPUT_H

#include <json.h>

/* The JSON object in @path, or "-". Exits with a message that starts @name. */
struct json_object *input_read(const char *path, const char *name);

#endif /* RDG_INPUT_H */
