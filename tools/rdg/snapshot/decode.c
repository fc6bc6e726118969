// SPDX-License-Identifier: GPL-2.0
/*
 * From JSON to a snapshot. Unknown members are ignored. Taken as zero, a missing
 * or misshapen one would become false evidence, so it is an error, except that
 * a missing optional one is marked as not known.
 */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "snapshot/fields.h"
#include "snapshot/input.h"
#include "snapshot/snapshot.h"

/* These bound the searches that are not binary. */
#define MAX_VALUES	1024
#define MAX_HISTORY	256
#define MAX_PATHS	64
#define MAX_PORTS	1024
#define MAX_INTERFACES	65536

/* A JSON value, and the way to it for error messages. */
struct node {
	json_object *json;
	const struct node *parent;
	const char *key;	/* at the root, the file's name */
	size_t index;		/* if there is no key */
};

static const struct {
	const char *name;
	const char *meaning;
} known_counters[] = {
#define RDG_COUNTER(name, meaning) { #name, meaning },
#include "counter_list.h"
#undef RDG_COUNTER
};

static const char *path_of(const struct node *node)
{
	if (!node->parent)
		return text("%s: ", node->key);
	if (!node->key)
		return text("%s[%zu]", path_of(node->parent), node->index);
	return text("%s%s%s", path_of(node->parent),
		    node->parent->parent ? "." : "", escaped(node->key));
}

static __noreturn void reject(const struct node *node, const char *problem)
{
	die("%s %s", path_of(node), problem);
}

static void expect(const struct node *node, json_type type)
{
	if (!json_object_is_type(node->json, type))
		reject(node, text("should be a JSON %s", json_type_to_name(type)));
}

static struct node member(const struct node *object, const char *key)
{
	struct node node = { .parent = object, .key = key };

	expect(object, json_type_object);
	if (!json_object_object_get_ex(object->json, key, &node.json))
		reject(&node, "is missing");
	return node;
}

static bool has_member(const struct node *object, const char *key)
{
	expect(object, json_type_object);
	return json_object_object_get_ex(object->json, key, NULL);
}

static const char *string_of(const struct node *node)
{
	expect(node, json_type_string);
	return json_object_get_string(node->json);
}

/* Programs that hold numbers as doubles may write 1000 back as 1e3. */
static __u64 number_of(const struct node *node, size_t size)
{
	__u64 max = ~0ULL >> (64 - 8 * size);
	double real = json_object_get_double(node->json);

	if (json_object_is_type(node->json, json_type_int) && real >= 0 &&
	    json_object_get_uint64(node->json) <= max)
		return json_object_get_uint64(node->json);
	if (json_object_is_type(node->json, json_type_double) && real >= 0 &&
	    real < max + 1.0 && real == (__u64)real)
		return real;
	reject(node, text("should be a whole number from 0 to %llu", max));
}

static void decode_array(const struct node *object, const char *key, size_t max,
			 void (*decode)(const struct node *node, void *to),
			 void *to)
{
	struct node array = member(object, key), node = { .parent = &array };

	expect(&array, json_type_array);
	if (json_object_array_length(array.json) > max)
		reject(&array, text("has more than %zu entries", max));
	for (; node.index < json_object_array_length(array.json); node.index++) {
		node.json = json_object_array_get_idx(array.json, node.index);
		decode(&node, to);
	}
}

static __u64 instance_of(const struct node *node)
{
	const char *digits = string_of(node);
	size_t length = strspn(digits, "0123456789abcdefABCDEF");

	if (!length || length > 16 || digits[length])
		reject(node, "should be up to 16 hexadecimal digits");
	return strtoull(digits, NULL, 16);
}

static __u64 flags_of(const struct node *array, const struct names *names)
{
	struct node node = { .parent = array };
	__u64 bit, flags = 0;

	expect(array, json_type_array);
	for (; node.index < json_object_array_length(array->json); node.index++) {
		node.json = json_object_array_get_idx(array->json, node.index);
		bit = name_value(names, string_of(&node));
		if (bit != NAME_UNKNOWN)
			flags |= 1ULL << bit;
	}
	return flags;
}

static __u64 scalar_of(const struct node *node, const struct field *field)
{
	switch (field->kind) {
	case FIELD_AGE:
		return node->json ? number_of(node, field->size) : RDG_NEVER;
	case FIELD_INSTANCE:
		return instance_of(node);
	case FIELD_ENUM:
		return name_value(field->names, string_of(node));
	case FIELD_FLAGS:
		return flags_of(node, field->names);
	case FIELD_BOOLEAN:
		expect(node, json_type_boolean);
		return json_object_get_boolean(node->json);
	default:
		return number_of(node, field->size);
	}
}

static void decode_ip(const struct node *node, __u8 *ip)
{
	if (!ip_parse(string_of(node), ip))
		reject(node, "should be an IP address");
}

static void decode_record(const struct node *object, const struct field *fields,
			  void *record)
{
	for (const struct field *field = fields; field->name; field++) {
		void *at = (char *)record + field->offset;
		struct node node;

		if (field_optional(field) && !has_member(object, field->name)) {
			field_forget(fields, field, record);
			continue;
		}
		node = member(object, field->name);
		if (field->kind == FIELD_TEXT)
			snprintf(at, field->size, "%s", string_of(&node));
		else if (field->kind == FIELD_ADDRESS)
			decode_ip(&node, at);
		else if (field->kind == FIELD_PATH)
			decode_record(&node, path_name_fields, at);
		else if (field->kind != FIELD_FAULT)
			field_set(field, record, scalar_of(&node, field));
		else if (node.json)
			decode_record(&node, fault_fields, at);
	}
}

/* The names are open-ended, so what is not a number is an unknown field. */
static void decode_values(const struct node *object, const char *key,
			  struct values *values)
{
	struct node map = member(object, key);

	expect(&map, json_type_object);
	if (json_object_object_length(map.json) > MAX_VALUES)
		reject(&map, text("has more than %d entries", MAX_VALUES));
	json_object_object_foreach(map.json, name, json) {
		struct node node = { .json = json, .parent = &map, .key = name };

		if (json_object_is_type(json, json_type_int) ||
		    json_object_is_type(json, json_type_double))
			values_add(values, name, "",
				   number_of(&node, sizeof(__u64)));
	}
}

static void explain_counters(struct values *counters)
{
	for_each(counter, counters)
		for (size_t i = 0; i < ARRAY_SIZE(known_counters); i++)
			if (!strcmp(counter->name, known_counters[i].name))
				snprintf(counter->meaning,
					 sizeof(counter->meaning), "%s",
					 known_counters[i].meaning);
}

static void decode_drop(const struct node *node, void *to)
{
	struct connection *connection = to;

	decode_record(node, drop_fields, append(&connection->history));
}

static void decode_stall(const struct node *node, void *to)
{
	struct connection *connection = to;

	decode_record(node, stall_fields, append(&connection->stalls));
}

static void decode_path(const struct node *node, void *to)
{
	struct connection *connection = to;

	decode_record(node, path_fields, append(&connection->paths));
}

static void decode_move(const struct node *node, void *to)
{
	struct connection *connection = to;

	decode_record(node, move_fields, append(&connection->moves));
}

static void decode_connection(const struct node *node, void *to)
{
	struct snapshot *snapshot = to;
	struct connection *connection = append(&snapshot->connections);

	decode_record(node, connection_fields, &connection->info);
	decode_array(node, "history", MAX_HISTORY, decode_drop, connection);
	decode_array(node, "stalls", SIZE_MAX, decode_stall, connection);
	connection->knows_paths = has_member(node, "paths");
	if (!connection->knows_paths)
		return;
	decode_array(node, "paths", MAX_PATHS, decode_path, connection);
	decode_array(node, "move_history", MAX_HISTORY, decode_move, connection);
}

static void decode_socket(const struct node *node, void *to)
{
	struct snapshot *snapshot = to;

	decode_record(node, socket_fields, append(&snapshot->sockets));
}

static void decode_address(const struct node *node, void *to)
{
	struct snapshot *snapshot = to;

	decode_ip(node, append(&snapshot->addresses)->ip);
}

static void decode_port(const struct node *node, void *to)
{
	struct snapshot *snapshot = to;
	struct port *port = append(&snapshot->ports);

	decode_record(node, port_fields, port);
	decode_values(node, "counters", &port->counters);
	if (has_member(node, "device_counters"))
		decode_values(node, "device_counters", &port->device_counters);
}

static void decode_interface_address(const struct node *node, void *to)
{
	struct interface *interface = to;

	decode_ip(node, append(&interface->addresses)->ip);
}

static void decode_interface(const struct node *node, void *to)
{
	struct snapshot *snapshot = to;
	struct interface *interface = append(&snapshot->interfaces);

	decode_record(node, interface_fields, interface);
	decode_array(node, "addresses", SIZE_MAX, decode_interface_address, interface);
}

static void decode_route(const struct node *node, void *to)
{
	struct snapshot *snapshot = to;

	decode_record(node, route_fields, append(&snapshot->routes));
}

static void decode_network(const struct node *node, void *to)
{
	struct snapshot *snapshot = to;

	decode_record(node, network_fields, append(&snapshot->networks));
}

static void decode_holder(const struct node *node, void *to)
{
	struct snapshot *snapshot = to;

	decode_record(node, holder_fields, append(&snapshot->holders));
}

static void decode_surroundings(const struct node *root, struct snapshot *snapshot)
{
	if (has_member(root, "holders"))
		decode_array(root, "holders", SIZE_MAX, decode_holder, snapshot);
	snapshot->knows_interfaces = has_member(root, "interfaces");
	if (snapshot->knows_interfaces) {
		decode_array(root, "interfaces", MAX_INTERFACES, decode_interface, snapshot);
		decode_array(root, "routes", SIZE_MAX, decode_route, snapshot);
	}
	snapshot->knows_networks = has_member(root, "networks");
	if (snapshot->knows_networks)
		decode_array(root, "networks", MAX_NETWORKS, decode_network, snapshot);
}

static void check_format(const struct node *root)
{
	json_object *format = json_object_object_get(root->json, "format");
	struct node node;
	__u64 version;

	if (strcmp(json_object_get_string(format) ?: "", SNAPSHOT_FORMAT))
		die("%s: not from \"rdg snapshot\": it lacks \"format\": \"%s\"",
		    root->key, SNAPSHOT_FORMAT);
	node = member(root, "version");
	version = number_of(&node, sizeof(__u32));
	if (version != SNAPSHOT_VERSION)
		die("%s: version %llu, but this rdg reads %d; use the release that wrote it",
		    root->key, version, SNAPSHOT_VERSION);
}

void snapshot_read(struct snapshot *snapshot, const char *path)
{
	const char *name = strcmp(path, "-") ? escaped(path) : "standard input";
	struct node root = { .json = input_read(path, name), .key = name };
	struct node host, module;

	check_format(&root);
	snapshot->file = name;

	host = member(&root, "host");
	decode_record(&host, host_fields, &snapshot->host);
	decode_array(&host, "addresses", SIZE_MAX, decode_address, snapshot);

	module = member(&root, "module");
	snapshot->loaded = module.json;
	if (snapshot->loaded)
		decode_record(&module, module_fields, &snapshot->module);

	decode_values(&root, "counters", &snapshot->counters);
	explain_counters(&snapshot->counters);
	decode_array(&root, "connections", SIZE_MAX, decode_connection, snapshot);
	decode_array(&root, "sockets", SIZE_MAX, decode_socket, snapshot);
	decode_values(&root, "settings", &snapshot->settings);
	decode_array(&root, "ports", MAX_PORTS, decode_port, snapshot);
	decode_surroundings(&root, snapshot);
	snapshot_sort(snapshot);
	json_object_put(root.json);
}
