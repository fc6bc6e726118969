// SPDX-License-Identifier: GPL-2.0
/* Columns as wide as their contents. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/table.h"

void table_row(struct table *table, const char *format, ...)
{
	struct table_row *row = append(&table->rows);
	va_list args;
	char *line;

	va_start(args, format);
	line = vtext(format, args);
	va_end(args);
	for (size_t i = 0; i < MAX_COLUMNS; i++)
		row->cells[i] = strsep(&line, "\t");
}

void table_note(struct table *table, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	append(&table->rows)->note = vtext(format, args);
	va_end(args);
}

/* As with printf(), a negative width aligns left. */
static void print_row(const struct table_row *row, const int *widths)
{
	if (row->note)
		printf("    %s", row->note);
	for (size_t i = 0; i < MAX_COLUMNS && row->cells[i]; i++) {
		bool last = i + 1 == MAX_COLUMNS || !row->cells[i + 1];

		printf("%s%*s", i ? "  " : "",
		       last ? MAX(widths[i], 0) : widths[i], row->cells[i]);
	}
	putchar('\n');
}

static void print_rows(struct table *table)
{
	const char **heading = table->rows.at[0].cells;
	int widths[MAX_COLUMNS] = {};

	for (size_t i = 0; i < MAX_COLUMNS && heading[i]; i++) {
		bool right = *heading[i] == '>';
		int width = 0;

		heading[i] += right;
		for_each(row, &table->rows)
			width = MAX(width, (int)strlen(row->cells[i] ?: ""));
		widths[i] = right ? width : -width;
	}
	for_each(row, &table->rows)
		print_row(row, widths);
}

void table_print(struct table *table, const char *if_empty)
{
	if (table->rows.count > 1)
		print_rows(table);
	else if (if_empty)
		puts(if_empty);
	free(table->rows.at);
}
