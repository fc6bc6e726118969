/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDG_UTIL_H
#define RDG_UTIL_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <linux/types.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))
#define __printf(text, first)	__attribute((format(printf, text, first)))
#define __noreturn		__attribute((noreturn))

enum exit_status {
	EXIT_OK		= 0,
	EXIT_FAULT	= 1,	/* a finding, no answer, or a failed datagram */
	EXIT_TROUBLE	= 2,	/* the command could not do its work */
};

/* These write "rdg: ..." to standard error. die() exits with EXIT_TROUBLE. */
__printf(1, 2) void complain(const char *format, ...);
__printf(1, 2) __noreturn void die(const char *format, ...);

void *must(void *allocated);
void *extend(void *array, size_t count, size_t size);

/* A growing array, which starts out zeroed. */
#define DECLARE_VECTOR(name, type)					\
	struct { typeof(type) *at; size_t count; } name

/* Add a zeroed element and point to it. Earlier elements may move. */
#define append(vector) ({						\
	typeof(vector) _v = (vector);					\
	_v->at = extend(_v->at, _v->count, sizeof(*_v->at));		\
	&_v->at[_v->count++];						\
})

struct cursor {
	char *at;
	size_t left;
	size_t size;
	bool inside;	/* stays set after a break */
};

static inline bool cursor_enter(struct cursor *cursor)
{
	cursor->inside = !cursor->inside && cursor->left;
	return cursor->inside;
}

static inline void cursor_advance(struct cursor *cursor)
{
	cursor->at += cursor->size;
	cursor->left--;
	cursor->inside = false;
}

#define cursor_of(vector) ({						\
	typeof(vector) _v = (vector);					\
	(struct cursor){ (char *)_v->at, _v->count, sizeof(*_v->at) };	\
})

#define cursor_visit(item, type)					\
	for (typeof(type) (item) = (void *)_c.at; _c.inside; cursor_advance(&_c))

#define for_each_at(item, type, start)					\
	for (struct cursor _c = (start); cursor_enter(&_c);)		\
		cursor_visit(item, type)

/* These declare @item, and point it to each element in turn. */
#define for_each(item, vector)						\
	for_each_at(item, typeof((vector)->at), cursor_of(vector))

#define for_both(item, two)						\
	for_each_at(item, typeof((two)[0]) *,				\
		    ((struct cursor){ (char *)(two), 2, sizeof((two)[0]) }))

#define sort(vector, compare) ({					\
	typeof(vector) _v = (vector);					\
	if (_v->count)							\
		qsort(_v->at, _v->count, sizeof(*_v->at), compare);	\
})

/* In a sorted vector, an element that equals *@key, or NULL. */
#define search(vector, key, compare) ({					\
	typeof(vector) _v = (vector);					\
	_v->count ? bsearch(key, _v->at, _v->count, sizeof(*_v->at),	\
			    compare) : NULL;				\
})

/* For the functions that sort() and search() call. */
static inline int compare_numbers(__u64 a, __u64 b)
{
	return (a > b) - (a < b);
}

/* Monotonic. */
__u64 now_ns(void);

/* The first line of a small file, or NULL. Lasts until text_release(). */
const char *read_line(const char *path);

/* Strings from the functions below last until text_release(). */
__printf(1, 2) char *text(const char *format, ...);
__printf(1, 0) char *vtext(const char *format, va_list args);
void text_release(void);

/* All but printable ASCII as \xNN: for any text that rdg did not write. */
const char *escaped(const char *raw);
const char *duration_text(__u64 ms);
const char *microseconds_text(__u64 us);
const char *ago_text(__u64 ms);
const char *bytes_text(__u64 bytes);
/* "1 link" or "2 links". */
const char *count_text(__u64 count, const char *noun);

#endif /* RDG_UTIL_H */
