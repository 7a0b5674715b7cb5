/* Traces on a file system without locks or shared mappings. This program's own flock, fcntl and
 * mmap, which SQLite calls too, make the folder "cluster" such a one. */
#include "unit/test.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/util.h"
#include "store/file.h"
#include "store/trace.h"
#include "store/writer.h"

#define PATH "cluster/job.sqlite"

enum lack {
    LACKS_NOTHING,
    LACKS_FLOCK,
    LACKS_RECORD_LOCKS,
    LACKS_SHARED_MAPPINGS,
};
static enum lack lack;
static struct error error;

static bool is_on_cluster(int fd)
{
    char link[32], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    errno = ENOSYS;
    return readlink(link, path, sizeof path - 1) > 0 && strstr(path, "/cluster/");
}

EXPORT int flock(int fd, int operation)
{
    return lack == LACKS_FLOCK && is_on_cluster(fd) ? -1 : (int)syscall(SYS_flock, fd, operation);
}

EXPORT int fcntl(int fd, int command, ...)
{
    va_list args;
    va_start(args, command);
    void *argument = va_arg(args, void *);
    va_end(args);
    bool locks = command == F_SETLK || command == F_SETLKW || command == F_GETLK;
    if (lack == LACKS_RECORD_LOCKS && locks && is_on_cluster(fd))
        return -1;
    return (int)syscall(SYS_fcntl, fd, command, argument);
}
EXPORT int fcntl64(int fd, int command, ...) __attribute__((alias("fcntl")));

/* A sanitizer calls it before its own start. */
EXPORT __attribute__((no_sanitize("address", "undefined"))) void *
mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    if (lack == LACKS_SHARED_MAPPINGS && flags & MAP_SHARED && is_on_cluster(fd))
        return MAP_FAILED;
    return (void *)syscall(SYS_mmap, address, size, protection, flags, fd, offset);
}

static void expect_files(const char *pattern, size_t count)
{
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    assert_int_equal(found.gl_pathc, count);
    globfree(&found);
}

static void expect_trace(enum trace_state state, int64_t end_ns)
{
    struct trace *trace = trace_open(PATH, &error);
    if (!trace)
        fail_msg("%s", error.message);
    else
        assert_true(trace->state == state && trace->end_ns == end_ns);
    trace_close(trace);
}

static struct writer *start_recording(void)
{
    struct writer *writer = writer_create(PATH, true, &error);
    assert_non_null(writer);
    assert_true(writer_commit(writer, 10, &error));
    return writer;
}

TEST(a_trace_is_recorded_locally_and_moved)
{
    for (lack = LACKS_NOTHING; lack <= LACKS_SHARED_MAPPINGS; lack++) {
        struct writer *writer = start_recording();
        expect_files("local/cuwhy-staged-??????", lack != LACKS_NOTHING);
        expect_trace(TRACE_RECORDING, 10);
        assert_null(writer_create(PATH, true, &error));
        assert_true(writer_seal(writer, 20, &error));
        expect_files("local/*", 0);
        expect_files("cluster/*", 1);
        expect_trace(TRACE_COMPLETE, 20);
    }
}

TEST(an_abandoned_one_is_read_completed_or_replaced)
{
    lack = LACKS_RECORD_LOCKS;
    writer_abandon(start_recording());
    writer_abandon(start_recording());
    expect_files("local/cuwhy-staged-??????", 1);
    expect_trace(TRACE_ABANDONED, 10);
    struct writer *writer = writer_reopen(PATH, &error);
    assert_non_null(writer);
    assert_true(writer_seal(writer, 30, &error));
    expect_trace(TRACE_COMPLETE, 30);
    writer_discard(start_recording());
    expect_files("*/*", 0);
}

TEST(another_host_is_told_where_the_trace_is)
{
    lack = LACKS_FLOCK;
    writer_abandon(start_recording());
    assert_int_equal(rename("local", "elsewhere"), 0);
    assert_null(trace_open(PATH, &error));
    assert_non_null(strstr(error.message, "/local/cuwhy-staged-"));
    assert_int_equal(rename("elsewhere", "local"), 0);
    trace_file_remove(PATH);
}

TEST(a_failed_move_keeps_the_trace)
{
    lack = LACKS_FLOCK;
    struct writer *writer = start_recording();
    assert_int_equal(mkdir(PATH ".part", 0700), 0);
    assert_false(writer_seal(writer, 40, &error));
    assert_non_null(strstr(error.message, "the complete trace is in"));
    expect_trace(TRACE_COMPLETE, 40);
    rmdir(PATH ".part");
    trace_file_remove(PATH);
}

int main(void)
{
    char folder[] = "/tmp/cuwhy-test-XXXXXX", local[64];
    if (!mkdtemp(folder) || chdir(folder) || mkdir("cluster", 0700) || mkdir("local", 0700))
        return 1;
    snprintf(local, sizeof local, "%s/local", folder);
    setenv("TMPDIR", local, 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_trace_is_recorded_locally_and_moved),
        cmocka_unit_test(an_abandoned_one_is_read_completed_or_replaced),
        cmocka_unit_test(another_host_is_told_where_the_trace_is),
        cmocka_unit_test(a_failed_move_keeps_the_trace),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    return failures || rmdir("cluster") || rmdir("local") || rmdir(folder);
}
