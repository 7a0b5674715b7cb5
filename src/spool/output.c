/* The naming of a trace: output_path() and what it needs. */
#include "spool/options.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/util.h"

void host_name(char *name, size_t capacity)
{
    const char *chosen = getenv("CUWHY_HOST");
    if (chosen && *chosen)
        snprintf(name, capacity, "%s", chosen);
    else if (gethostname(name, capacity) != 0)
        snprintf(name, capacity, "unknown");
}

/* Writes what the directive at `*pattern`, just after its '%', stands for, and moves past it. */
static bool expand_directive(const char **pattern, FILE *out, struct error *error)
{
    char text[256];
    const char *end = strchr(*pattern, '}');
    switch (*(*pattern)++) {
    case '%':
        fputc('%', out);
        return true;
    case 'p':
        fprintf(out, "%d", getpid());
        return true;
    case 'h':
        host_name(text, sizeof text);
        fputs(text, out);
        return true;
    case 't':
        strftime(text, sizeof text, "%Y%m%d-%H%M%S",
                 gmtime_r(&(time_t){time(NULL)}, &(struct tm){0}));
        fputs(text, out);
        return true;
    case 'q':
        if (**pattern != '{' || !end)
            break;
        snprintf(text, sizeof text, "%.*s", (int)(end - *pattern - 1), *pattern + 1);
        *pattern = end + 1;
        const char *value = getenv(text);
        if (value)
            fputs(value, out);
        return value || FAIL(error, "the output's name uses %%q{%s}, which is not set", text);
    default:
        break;
    }
    return FAIL(error, "the output's name may use only %%p, %%h, %%t, %%q{VARIABLE} and %%%%");
}

static bool expand(const char *pattern, char name[PATH_MAX], struct error *error)
{
    FILE *out = fmemopen(name, PATH_MAX, "w");
    if (!out)
        return FAIL(error, "cannot name the output: %m");
    bool ok = true;
    while (ok && *pattern) {
        if (*pattern++ == '%')
            ok = expand_directive(&pattern, out, error);
        else
            fputc(pattern[-1], out);
    }
    ok = ok && (ftell(out) < PATH_MAX - 32 || FAIL(error, "the output's name is too long"));
    fclose(out);
    return ok;
}

/* The folder is resolved, so that every spelling of one file gives one path. */
static bool make_absolute(char name[PATH_MAX], char path[PATH_MAX], struct error *error)
{
    char base[NAME_MAX + 1], folder[PATH_MAX];
    if (!*path_base(name) || snprintf(base, sizeof base, "%s", path_base(name)) > NAME_MAX - 8)
        return FAIL(error, "cannot write '%s': the output needs a file name, of ordinary length",
                    name);
    name[path_base(name) - name] = '\0';
    if (!realpath(*name ? name : ".", folder))
        return FAIL(error, "cannot write %s%s: %m", name, base);
    return snprintf(path, PATH_MAX, "%s/%s", folder[1] ? folder : "", base) < PATH_MAX - 32 ||
           FAIL(error, "the output's name is too long");
}

/* In a container a restarted program has its old pid and host name, so a name made of these is
 * numbered past the files that exist: out-1.sqlite, out-1.2.sqlite. */
static void number_past_existing(char path[PATH_MAX])
{
    char *dot = strrchr(path_base(path), '.');
    char *tail = dot && strlen(dot) < 16 ? dot : path + strlen(path);
    char extension[16];
    snprintf(extension, sizeof extension, "%.15s", tail);
    for (int number = 2; access(path, F_OK) == 0; number++)
        snprintf(tail, PATH_MAX - (tail - path), ".%d%s", number, extension);
}

static bool uses(const char *pattern, char directive)
{
    for (; (pattern = strchr(pattern, '%')) && pattern[1]; pattern += 2)
        if (pattern[1] == directive)
            return true;
    return false;
}

static void default_pattern(const char *program, char *pattern, size_t capacity)
{
    const char *base = path_base(program);
    int length = (int)min_i64(
        40, (int64_t)strspn(base, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                  "0123456789_-"));
    char job[JOB_NAME_MAX];
    int rank = launcher_rank();
    if (rank < 0)
        snprintf(pattern, capacity, "cuwhy-%.*s-%%p.sqlite", length, base);
    else if (launcher_job(job))
        snprintf(pattern, capacity, "cuwhy-%.*s-%s-r%d.sqlite", length, base, job, rank);
    else
        snprintf(pattern, capacity, "cuwhy-%.*s-r%d-%%h-%%p.sqlite", length, base, rank);
}

bool output_path(const char *pattern, const char *program, char path[PATH_MAX], struct error *error)
{
    char by_default[160], name[PATH_MAX] = "";
    default_pattern(program, by_default, sizeof by_default);
    if (!expand(pattern ? pattern : by_default, name, error) || !make_absolute(name, path, error))
        return false;
    if (!pattern || uses(pattern, 'p'))
        number_past_existing(path);
    return true;
}

bool output_path_of_rank(const char *pattern, const char *program, char path[PATH_MAX],
                         struct error *error)
{
    char ranked[PATH_MAX];
    if (!pattern || !*path_base(pattern) || !launcher_has_peers() || uses(pattern, 'p') ||
        strstr(pattern, "RANK}") || strstr(pattern, "PROCID}"))
        return output_path(pattern, program, path, error);
    const char *dot = strrchr(path_base(pattern) + 1, '.');
    const char *tail = dot ? dot : pattern + strlen(pattern);
    if (snprintf(ranked, sizeof ranked, "%.*s-r%d%s", (int)(tail - pattern), pattern,
                 launcher_rank(), tail) >= PATH_MAX)
        return FAIL(error, "the output's name is too long");
    return output_path(ranked, program, path, error);
}
