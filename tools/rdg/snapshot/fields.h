/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDG_FIELDS_H
#define RDG_FIELDS_H

#include "util/names.h"

enum field_kind {
	FIELD_NUMBER,	/* a level, a size or an id */
	FIELD_TOTAL,	/* a number that only grows */
	FIELD_AGE,	/* milliseconds, or RDG_NEVER */
	FIELD_INSTANCE,
	FIELD_TEXT,
	FIELD_ADDRESS,
	FIELD_ENUM,
	FIELD_FLAGS,
	FIELD_BOOLEAN,	/* one flag, as a member of its own */
	FIELD_FAULT,
	FIELD_PATH,	/* a struct rdg_path_name */
};

/* A member of a record. JSON, differences and metrics all follow from these. */
struct field {
	const char *name;
	size_t offset;
	size_t size;
	enum field_kind kind;
	size_t last_required;		/* the offset of the first set's last member */
	const struct names *names;	/* of an enumeration or of flags */
	__u64 mask;			/* of a boolean */
	const char *metric;		/* its help text, if it is one */
	bool of_link;			/* it means nothing unless a link is up */
	bool measured;			/* it always changes, and 0 means not yet */
};

/* Each ends with a field that has no name. */
extern const struct field module_fields[], connection_fields[], drop_fields[];
extern const struct field stall_fields[], socket_fields[], fault_fields[];
extern const struct field path_fields[], move_fields[], path_name_fields[];
extern const struct field host_fields[], port_fields[], interface_fields[];
extern const struct field route_fields[], network_fields[], holder_fields[];

/* Whether it was added after version 1's first set. */
bool field_optional(const struct field *field);

/*
 * A record from an older module or an older file lacks some optional members.
 * They read as zero, which is not their value, so ask before using one. @fields
 * is the table that holds @field.
 *
 * The first 8 bytes of the program's copy of a record, where the module's has
 * its header, hold a bit for each member that it lacks. So a zeroed record lacks
 * nothing.
 */
bool field_known(const struct field *fields, const struct field *field,
		 const void *record);
/* The same, for the member called @name, which @fields must have. */
bool member_known(const struct field *fields, const char *name, const void *record);
const struct field *field_named(const struct field *fields, const char *name);
void field_forget(const struct field *fields, const struct field *field,
		  void *record);

const void *field_at(const struct field *field, const void *record);
/* These two suit all kinds but text, addresses, faults and paths. */
__u64 field_get(const struct field *field, const void *record);
void field_set(const struct field *field, void *record, __u64 value);
/* Safe for a terminal. */
const char *field_text(const struct field *field, const void *record);
const char *flags_text(const struct names *names, __u64 flags);

#endif /* RDG_FIELDS_H */
