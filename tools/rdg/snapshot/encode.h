/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDG_ENCODE_H
#define RDG_ENCODE_H

#include <json.h>

#include "snapshot/snapshot.h"

/* The module and the parts that @what names, in RDG_INFO_* bits. */
struct json_object *encode_info(const struct snapshot *snapshot, unsigned int what);
struct json_object *encode_snapshot(const struct snapshot *snapshot);

/* These exit if memory runs out. @value may be NULL, for null. */
struct json_object *new_object(void);
struct json_object *new_string(const char *string);
struct json_object *new_number(__u64 number);
void put(struct json_object *object, const char *key, struct json_object *value);
struct json_object *put_array(struct json_object *object, const char *key);
void push(struct json_object *array, struct json_object *value);

/* Print in ASCII, and free. */
void print_json(struct json_object *root, bool one_line);

#endif /* RDG_ENCODE_H */
