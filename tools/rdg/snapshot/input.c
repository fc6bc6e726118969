// SPDX-License-Identifier: GPL-2.0
/* From a file, as mail programs, editors and shells leave it, to JSON. */
#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "snapshot/input.h"
#include "util/util.h"

/* Several times what the default limits on connections and sockets allow. */
#define MAX_MIB		64
#define MAX_BYTES	(MAX_MIB << 20)
/* A snapshot is 7 deep; the rest is for later releases. */
#define MAX_DEPTH	32
/* An empty object takes 3 bytes in a file and most of 1 KiB in json-c. */
#define MAX_OBJECTS	500000
#define MAX_VALUES	4000000

#define UTF8_BOM	"\xef\xbb\xbf"

struct input {
	const char *name;
	char *bytes;
	size_t length;
};

static void slurp(struct input *input, const char *path)
{
	FILE *file = strcmp(path, "-") ? fopen(path, "re") : stdin;

	if (!file)
		die("%s: %m", input->name);
	/* Pages that stay untouched cost nothing. */
	input->bytes = must(malloc(MAX_BYTES + 1));
	input->length = fread(input->bytes, 1, MAX_BYTES + 1, file);
	if (ferror(file))
		die("%s: %m", input->name);
	if (input->length > MAX_BYTES)
		die("%s: too large for a snapshot: over %d MiB", input->name,
		    MAX_MIB);
	if (file != stdin)
		fclose(file);
}

static size_t line_of(const struct input *input, size_t offset)
{
	size_t line = 1;

	while (offset--)
		line += input->bytes[offset] == '\n';
	return line;
}

static void convert_from(struct input *input, const char *encoding)
{
	/* Two bytes of UTF-16 make at most three of UTF-8. */
	size_t left = input->length, room = left / 2 * 3;
	char *converted = must(malloc(room));
	char *from = input->bytes, *end = converted;
	iconv_t converter = iconv_open("UTF-8", encoding);
	bool damaged;

	if (converter == (iconv_t)-1)
		die("%s: this system's iconv cannot read %s: %m; save the file as UTF-8",
		    input->name, encoding);
	/* EINVAL is a last character cut short; parse() tells if it matters. */
	damaged = iconv(converter, &from, &left, &end, &room) == (size_t)-1 &&
		  errno != EINVAL;
	iconv_close(converter);
	free(input->bytes);
	input->bytes = converted;
	input->length = end - converted;
	if (damaged)
		die("%s: line %zu: damaged UTF-16: half of a surrogate pair",
		    input->name, line_of(input, input->length));
}

static bool has_at(const struct input *input, size_t offset, const char *bytes)
{
	return input->length - offset >= strlen(bytes) &&
	       !memcmp(input->bytes + offset, bytes, strlen(bytes));
}

static void convert_to_utf8(struct input *input)
{
	const char *bytes = input->bytes;

	if (input->length < 2)
		return;
	if (has_at(input, 0, "\xff\xfe") || (bytes[0] && !bytes[1]))
		convert_from(input, "UTF-16LE");
	else if (has_at(input, 0, "\xfe\xff") || (!bytes[0] && bytes[1]))
		convert_from(input, "UTF-16BE");
}

/*
 * Blank byte order marks, Markdown's fences and the no-break spaces that HTML
 * mail indents with, and refuse what would take json-c gigabytes to parse.
 */
static void screen(struct input *input)
{
	size_t objects = 0, values = 0;
	bool quoted = false;

	for (size_t i = 0; i < input->length; i++) {
		char c = input->bytes[i];

		if (c == '"')
			quoted = !quoted;
		else if (quoted)
			i += c == '\\';
		else if (c == '{' || c == '[')
			objects++;
		else if (c == ',')
			values++;
		else if (isspace((unsigned char)c))
			continue;
		else if (c == '\xa0' || has_at(input, i, "\xc2\xa0"))
			input->bytes[i] = ' ';
		else if (has_at(input, i, UTF8_BOM))
			memset(input->bytes + i, ' ', strlen(UTF8_BOM));
		else if (has_at(input, i, "```json"))
			memset(input->bytes + i, ' ', strlen("```json"));
		else if (has_at(input, i, "```"))
			memset(input->bytes + i, ' ', strlen("```"));
	}
	if (objects > MAX_OBJECTS || values > MAX_VALUES)
		die("%s: too large for a snapshot: too many values", input->name);
}

static size_t skip_space(const struct input *input, size_t offset)
{
	while (offset < input->length &&
	       isspace((unsigned char)input->bytes[offset]))
		offset++;
	return offset;
}

static json_object *parse(const struct input *input)
{
	json_tokener *tokener = must(json_tokener_new_ex(MAX_DEPTH));
	enum json_tokener_error error;
	json_object *root;
	size_t end;

	root = json_tokener_parse_ex(tokener, input->bytes, input->length);
	error = json_tokener_get_error(tokener);
	end = json_tokener_get_parse_end(tokener);
	json_tokener_free(tokener);

	if (error == json_tokener_continue)
		die("%s: truncated: it stops at line %zu, before its last \"}\"",
		    input->name, line_of(input, end));
	if (error == json_tokener_error_depth)
		die("%s: too deeply nested for a snapshot: over %d levels",
		    input->name, MAX_DEPTH);
	if (error != json_tokener_success)
		die("%s: line %zu: damaged JSON: %s", input->name,
		    line_of(input, end), json_tokener_error_desc(error));
	end = skip_space(input, end);
	if (end < input->length)
		die("%s: line %zu: text after the snapshot; each needs a file of its own",
		    input->name, line_of(input, end));
	return root;
}

json_object *input_read(const char *path, const char *name)
{
	struct input input = { .name = name };
	json_object *root;
	size_t start;

	slurp(&input, path);
	convert_to_utf8(&input);
	screen(&input);
	start = skip_space(&input, 0);
	if (start == input.length)
		die("%s: the file is empty", name);
	if (input.bytes[start] != '{')
		die("%s: not from \"rdg snapshot\": it does not start with \"{\"",
		    name);
	root = parse(&input);
	free(input.bytes);
	return root;
}
