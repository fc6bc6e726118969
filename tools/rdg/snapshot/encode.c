// SPDX-License-Identifier: GPL-2.0
/* From a snapshot to JSON. Documentation/snapshot.rst describes the format. */
#include <stdio.h>

#include "snapshot/encode.h"
#include "snapshot/fields.h"

json_object *new_object(void)
{
	return must(json_object_new_object());
}

json_object *new_string(const char *string)
{
	return must(json_object_new_string(string));
}

json_object *new_number(__u64 number)
{
	return must(json_object_new_uint64(number));
}

void put(json_object *object, const char *key, json_object *value)
{
	if (json_object_object_add(object, key, value))
		die("out of memory");
}

json_object *put_array(json_object *object, const char *key)
{
	json_object *array = must(json_object_new_array());

	put(object, key, array);
	return array;
}

void push(json_object *array, json_object *value)
{
	if (json_object_array_add(array, value))
		die("out of memory");
}

static json_object *encode_record(const struct field *fields,
				  const void *record);

static json_object *encode_fault(const struct rdg_fault *fault)
{
	json_object *object;

	if (fault->cause == RDG_CAUSE_NONE)
		return NULL;
	object = encode_record(fault_fields, fault);
	put(object, "text", new_string(fault_text(fault)));
	return object;
}

static json_object *encode_flags(const struct names *names, __u64 flags)
{
	json_object *array = must(json_object_new_array());

	for (unsigned int bit = 0; flags; bit++, flags >>= 1)
		if (flags & 1)
			push(array, new_string(name_of(names, bit)));
	return array;
}

static json_object *encode_field(const struct field *field, const void *record)
{
	switch (field->kind) {
	case FIELD_AGE:
		if (field_get(field, record) == RDG_NEVER)
			return NULL;
		return new_number(field_get(field, record));
	case FIELD_NUMBER:
	case FIELD_TOTAL:
		return new_number(field_get(field, record));
	case FIELD_TEXT:
		return new_string(field_at(field, record));
	case FIELD_FLAGS:
		return encode_flags(field->names, field_get(field, record));
	case FIELD_BOOLEAN:
		return must(json_object_new_boolean(field_get(field, record)));
	case FIELD_PATH:
		return encode_record(path_name_fields, field_at(field, record));
	case FIELD_FAULT:
		return encode_fault(field_at(field, record));
	default:
		return new_string(field_text(field, record));
	}
}

static json_object *encode_record(const struct field *fields,
				  const void *record)
{
	json_object *object = new_object();

	/* Null already means "never" or "none", so what is not known is left out. */
	for (const struct field *field = fields; field->name; field++)
		if (field_known(fields, field, record))
			put(object, field->name, encode_field(field, record));
	return object;
}

static json_object *encode_values(const struct values *values)
{
	json_object *object = new_object();

	for_each(value, values)
		put(object, value->name, new_number(value->value));
	return object;
}

static void put_records(json_object *object, const char *key, const struct field *fields,
			struct cursor records)
{
	json_object *array = put_array(object, key);

	for (; records.left; cursor_advance(&records))
		push(array, encode_record(fields, records.at));
}

static void put_addresses(json_object *object, struct cursor addresses)
{
	json_object *array = put_array(object, "addresses");

	for_each_at(address, const struct host_address *, addresses)
		push(array, new_string(ip_text(address->ip)));
}

static json_object *encode_connection(const struct connection *connection)
{
	json_object *object = encode_record(connection_fields, &connection->info);

	put_records(object, "history", drop_fields, cursor_of(&connection->history));
	put_records(object, "stalls", stall_fields, cursor_of(&connection->stalls));
	if (connection->knows_paths) {
		put_records(object, "paths", path_fields, cursor_of(&connection->paths));
		put_records(object, "move_history", move_fields, cursor_of(&connection->moves));
	}
	return object;
}

static void put_info(json_object *root, const struct snapshot *snapshot,
		     unsigned int what)
{
	json_object *array;

	put(root, "module", snapshot->loaded ?
	    encode_record(module_fields, &snapshot->module) : NULL);
	if (what & RDG_INFO_COUNTERS)
		put(root, "counters", encode_values(&snapshot->counters));
	if (what & RDG_INFO_CONNECTIONS) {
		array = put_array(root, "connections");
		for_each(connection, &snapshot->connections)
			push(array, encode_connection(connection));
	}
	if (what & RDG_INFO_SOCKETS)
		put_records(root, "sockets", socket_fields, cursor_of(&snapshot->sockets));
	if (snapshot->holders.count && what & RDG_INFO_SOCKETS)
		put_records(root, "holders", holder_fields, cursor_of(&snapshot->holders));
}

static void put_network(json_object *root, const struct snapshot *snapshot)
{
	json_object *array = put_array(root, "interfaces");

	for_each(interface, &snapshot->interfaces) {
		json_object *object = encode_record(interface_fields, interface);

		put_addresses(object, cursor_of(&interface->addresses));
		push(array, object);
	}
	put_records(root, "routes", route_fields, cursor_of(&snapshot->routes));
	if (snapshot->knows_networks)
		put_records(root, "networks", network_fields, cursor_of(&snapshot->networks));
}

json_object *encode_info(const struct snapshot *snapshot, unsigned int what)
{
	json_object *root = new_object();

	put_info(root, snapshot, what);
	return root;
}

json_object *encode_snapshot(const struct snapshot *snapshot)
{
	json_object *host = encode_record(host_fields, &snapshot->host);
	json_object *root = new_object(), *array;

	put_addresses(host, cursor_of(&snapshot->addresses));
	put(root, "format", new_string(SNAPSHOT_FORMAT));
	put(root, "version", new_number(SNAPSHOT_VERSION));
	put(root, "host", host);
	put_info(root, snapshot, RDG_INFO_ALL);
	put(root, "settings", encode_values(&snapshot->settings));

	array = put_array(root, "ports");
	for_each(port, &snapshot->ports) {
		json_object *object = encode_record(port_fields, port);

		put(object, "counters", encode_values(&port->counters));
		put(object, "device_counters", encode_values(&port->device_counters));
		push(array, object);
	}
	if (snapshot->knows_interfaces)
		put_network(root, snapshot);
	return root;
}

/* Take a character of UTF-8 from *@at. A byte that starts none is a '?'. */
static __u32 next_character(const unsigned char **at)
{
	static const __u32 least[] = { 0, 0x80, 0x800, 0x10000 };
	unsigned int first = *(*at)++, more;
	__u32 code;

	if (first < 0x80)
		return first;
	if (first < 0xc0 || first >= 0xf8)
		return '?';
	more = first < 0xe0 ? 1 : first < 0xf0 ? 2 : 3;
	code = first & (0x3f >> more);
	for (unsigned int i = 0; i < more; i++) {
		if (((*at)[i] & 0xc0) != 0x80)
			return '?';
		code = code << 6 | ((*at)[i] & 0x3f);
	}
	if (code < least[more] || code > 0x10ffff || code >> 11 == 0xd800 >> 11)
		return '?';
	*at += more;
	return code;
}

/*
 * json-c passes bytes from 0x7f up as they are. A process's name can hold any,
 * to be invalid in JSON or obeyed by a terminal, and mail may recode them.
 */
void print_json(json_object *root, bool one_line)
{
	int flags = JSON_C_TO_STRING_NOSLASHESCAPE;
	const unsigned char *at;

	if (!one_line)
		flags |= JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED;
	at = must((void *)json_object_to_json_string_ext(root, flags));
	while (*at) {
		__u32 code = next_character(&at);

		if (code < 0x7f)
			putchar_unlocked(code);
		else if (code < 0x10000)
			printf("\\u%04x", code);
		else
			printf("\\u%04x\\u%04x", 0xd800 + ((code - 0x10000) >> 10),
			       0xdc00 + (code & 0x3ff));
	}
	putchar('\n');
	json_object_put(root);
}
