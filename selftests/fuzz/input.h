/* SPDX-License-Identifier: GPL-2.0 */
/* Reading numbers off a fuzzer's input, which goes on as zeros after its end. */
#ifndef RDG_FUZZ_INPUT_H
#define RDG_FUZZ_INPUT_H

struct input {
	const u8 *data;
	size_t left;
};

static inline u64 take(struct input *input, unsigned int bytes)
{
	u64 value = 0;

	for (; bytes && input->left; bytes--, input->left--)
		value = value << 8 | *input->data++;
	return value;
}

/* Mostly a number below 240, so that it is likely to make sense; else any. */
static inline u64 take_small(struct input *input)
{
	u8 first = take(input, 1);

	if (first == 255)
		return ~take(input, 1);
	return first < 240 ? first : take(input, 1 << first % 4);
}

/* libFuzzer chose the name, and the kernel's style has no room for it. */
int fuzz_one(const u8 *data, size_t size) __asm__("LLVMFuzzerTestOneInput");

#endif /* RDG_FUZZ_INPUT_H */
