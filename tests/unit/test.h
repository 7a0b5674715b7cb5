/* cmocka, with the headers that it needs before it. */
#ifndef CUWHY_TESTS_UNIT_TEST_H
#define CUWHY_TESTS_UNIT_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/hash.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

/* The next number below `limit` of the sequence that `seed` began. */
static inline int64_t test_random(uint64_t *seed, int64_t limit)
{
    return (int64_t)(hash_mix(7, ++*seed) % (uint64_t)limit);
}

#endif
