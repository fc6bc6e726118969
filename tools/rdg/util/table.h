/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDG_TABLE_H
#define RDG_TABLE_H

#include "util/util.h"

#define MAX_COLUMNS 16

struct table_row {
	const char *cells[MAX_COLUMNS];
	const char *note;
};

/* Starts out zeroed. The first row is the heading. */
struct table {
	DECLARE_VECTOR(rows, struct table_row);
};

/* Cells are separated by tabs. A heading that starts with '>' aligns right. */
__printf(2, 3) void table_row(struct table *table, const char *format, ...);
/* An indented line that belongs to the row above and ignores the columns. */
__printf(2, 3) void table_note(struct table *table, const char *format, ...);
/* Print the table, or @if_empty if it has only a heading, and free it. */
void table_print(struct table *table, const char *if_empty);

#endif /* RDG_TABLE_H */
