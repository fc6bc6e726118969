/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDG_ENCODE_H
#define RDG_ENCODE_H

#include <json.h>

#include "snapshot.h"

/* The module and the parts that @what names, in RDG_INFO_* bits. */
json_object *encode_info(const struct snapshot *snapshot, unsigned int what);
json_object *encode_snapshot(const struct snapshot *snapshot);

/* These exit if memory runs out. @value may be NULL, for null. */
json_object *new_object(void);
json_object *new_string(const char *string);
json_object *new_number(__u64 number);
void put(json_object *object, const char *key, json_object *value);
json_object *put_array(json_object *object, const char *key);
void push(json_object *array, json_object *value);

/* Print in ASCII, and free. */
void print_json(json_object *root, bool one_line);

#endif /* RDG_ENCODE_H */
