/* What nvcc never writes: damaged modules, and ones that end at unreadable memory. */
#include <elf.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tracer/fatbin.h"
#include "unit/test.h"

/* A header, then entries of 48 bytes with no payload: kind, size, architecture and flags. */
// clang-format off
static const uint32_t fatbin[] = {
    0xba55ed50, 0x100001, 4 * 48, 0,
    1, 48, 0, 0, 0, 0, 0, 75, 0, 0, 0, 0,
    2, 48, 0, 0, 0, 0, 0, 100, 0, 0, 1 << 20, 0,
    2, 48, 0, 0, 0, 0, 0, 75, 0, 0, 0, 0,
    2, 48, 0, 0, 0, 0, 0, 75, 0, 0, 0, 0,
};
// clang-format on

static const char *describe(const void *image)
{
    static char targets[128];
    memset(targets, 'x', sizeof targets);
    errno = EDOM;
    fatbin_describe(image, targets, sizeof targets);
    assert_int_equal(errno, EDOM);
    return targets;
}

/* Describes a copy that ends where readable memory does. */
static const char *describe_at_edge(const void *image, size_t size)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_int_equal(mprotect(pages + page, page, PROT_NONE), 0);
    const char *targets = describe(memcpy(pages + page - size, image, size));
    munmap(pages, 2 * page);
    return targets;
}

TEST(targets_are_sorted_and_unique)
{
    assert_string_equal(describe_at_edge(fatbin, sizeof fatbin), "sm_75 sm_100a compute_75");
}

TEST(targets_that_do_not_fit_are_left_out_whole)
{
    char targets[13];
    fatbin_describe(fatbin, targets, sizeof targets);
    assert_string_equal(targets, "sm_75");
    fatbin_describe(fatbin, targets, 1);
    assert_string_equal(targets, "");
}

TEST(unreadable_memory_is_unknown)
{
    const uint64_t wrapper[] = {UINT64_C(1) << 32 | 0x466243b1, 16, 0};
    assert_string_equal(describe(NULL), "");
    assert_string_equal(describe((void *)UINTPTR_MAX), "");
    assert_string_equal(describe(wrapper), "");
    for (size_t size = 0; size < sizeof fatbin; size++)
        assert_string_equal(describe_at_edge(fatbin, size), "");
}

TEST(ptx_comments_are_skipped)
{
    const char ptx[] = "// .target sm_50\n/* .version */ .version 8.4\r\n\t.target sm_120f, debug";
    assert_string_equal(describe_at_edge(ptx, sizeof ptx), "compute_120f");
    assert_string_equal(describe_at_edge(ptx, 25), "");
    assert_string_equal(describe("some text that mentions .target sm_80"), "");
}

TEST(cubins_before_abi_8)
{
    Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, [EI_ABIVERSION] = 7},
        .e_machine = EM_CUDA,
        .e_flags = 0x5a0d5a,
    };
    assert_string_equal(describe_at_edge(&header, sizeof header), "sm_90a");
    header.e_flags = 0x4b054b;
    assert_string_equal(describe_at_edge(&header, sizeof header), "sm_75");
    header.e_machine = EM_X86_64;
    assert_string_equal(describe_at_edge(&header, sizeof header), "");
}

TEST(damage_gives_targets_or_nothing)
{
    uint64_t seed = 0;
    for (int round = 0; round < 2000; round++) {
        uint8_t image[sizeof fatbin];
        memcpy(image, fatbin, sizeof image);
        for (int i = 0; i < 4; i++)
            image[test_random(&seed, sizeof image)] = (uint8_t)test_random(&seed, 256);
        const char *targets = describe_at_edge(image, sizeof image);
        assert_int_equal(strspn(targets, "sm_compute0123456789af "), strlen(targets));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(targets_are_sorted_and_unique),
        cmocka_unit_test(targets_that_do_not_fit_are_left_out_whole),
        cmocka_unit_test(unreadable_memory_is_unknown),
        cmocka_unit_test(ptx_comments_are_skipped),
        cmocka_unit_test(cubins_before_abi_8),
        cmocka_unit_test(damage_gives_targets_or_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
