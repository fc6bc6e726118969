/* SPDX-License-Identifier: GPL-2.0 */
/*
 * kselftest_harness.h, for programs that are linked from several files.
 *
 * That header defines the whole harness in each file that includes it. A file
 * appends its tests to a list whose head is static, but starts out pointing to
 * _fixture_global. As a weak symbol, that exists once in the program, so all
 * files append to the same list, in the order in which they are linked.
 */
#ifndef CASES_HARNESS_H
#define CASES_HARNESS_H

#pragma weak _fixture_global
#pragma weak __active_test

/* Results are counted in static variables, so main() needs its own copies. */
struct __fixture_metadata;
struct __fixture_variant_metadata;
struct __test_metadata;
static void __wait_for_test(struct __test_metadata *t);
static void __run_test(struct __fixture_metadata *f,
		       struct __fixture_variant_metadata *variant,
		       struct __test_metadata *t);

#include <kselftest_harness.h>

/*
 * Where constructors run backwards, the harness prepends instead. That moves
 * this file's head, and main() would silently miss the fixtures before it.
 */
__attribute__((constructor)) static void check_shared_list(void)
{
	if (__fixture_list != &_fixture_global)
		ksft_exit_fail_msg("the files' lists of tests have parted\n");
}

#endif /* CASES_HARNESS_H */
