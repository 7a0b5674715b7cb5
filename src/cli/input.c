#include "cli/input.h"

#include <inttypes.h>

#include "base/units.h"

int input_option(const struct command *command, int option, char **argv,
                 struct trace_filter *filter)
{
    struct error error;
    bool ok;
    switch (option) {
    case OPTION_FROM:
        ok = parse_duration(optarg, &filter->from_ns, &error);
        break;
    case OPTION_TO:
        ok = parse_duration(optarg, &filter->to_ns, &error);
        break;
    case OPTION_PID:
        ok = parse_integer(optarg, 0, INT32_MAX, &filter->pid, &error);
        break;
    case OPTION_DEVICE:
        ok = parse_integer(optarg, 0, INT32_MAX, &filter->device, &error);
        break;
    case 'h':
        return cli_help(command);
    default:
        return cli_bad_option(command, option, argv);
    }
    if (ok && filter->from_ns >= filter->to_ns)
        ok = FAIL(&error, "--from must be before --to");
    return ok ? KEEP_PARSING : cli_usage(command, "%s", error.message);
}

static bool check_filter(const struct trace *trace, struct error *error)
{
    const struct trace_filter *filter = &trace->filter;
    bool has_pid = filter->pid < 0, has_device = filter->device < 0;
    VEC_EACH (process, &trace->processes)
        has_pid |= process->id && process->pid == filter->pid;
    VEC_EACH (queue, &trace->queues)
        has_device |= queue->id && queue->device == filter->device;
    if (!has_pid)
        return FAIL(error, "%s has no process %" PRId64 ": its view 'processes' lists them",
                    trace->path, filter->pid);
    if (!has_device)
        return FAIL(error, "%s has no work for device %" PRId64, trace->path, filter->device);
    if (filter->from_ns > trace->end_ns)
        return FAIL(error, "%s ends at %s, before --from", trace->path,
                    format_duration(trace->end_ns).text);
    return true;
}

struct trace *input_open(char *const *paths, int count, const struct trace_filter *filter,
                         struct error *error)
{
    if (count != 1) {
        error_format(error, "give one trace");
        return NULL;
    }
    struct trace *trace = trace_open(paths[0], error);
    if (!trace)
        return NULL;
    trace->filter = *filter;
    if (check_filter(trace, error))
        return trace;
    trace_close(trace);
    return NULL;
}
