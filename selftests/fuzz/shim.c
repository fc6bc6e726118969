// SPDX-License-Identifier: GPL-2.0
#include "shim.h"

unsigned int shim_failures;

void *kmalloc(size_t size, int flags)
{
	if (flags & GFP_ATOMIC) {
		bool fails = shim_failures & 1;

		shim_failures >>= 1;
		if (fails)
			return NULL;
	}
	return malloc(size);
}

void *kzalloc(size_t size, int flags)
{
	void *object = kmalloc(size, flags);

	return object ? memset(object, 0, size) : NULL;
}

void kfree(void *object)
{
	free(object);
}
