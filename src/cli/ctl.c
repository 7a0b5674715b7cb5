/* cuwhy ctl */
#include <stdio.h>

#include "base/clock.h"
#include "base/util.h"
#include "cli/cli.h"
#include "spool/folder.h"
#include "spool/recordings.h"

#define LOOK_EVERY_NS (10 * NS_PER_MS)
#define START_PATIENCE_NS (10 * NS_PER_S)
#define STALLED_AFTER_NS (30 * NS_PER_S)

static bool is_stalled(const struct spool_control *control)
{
    return clock_now_ns() - atomic_load(&control->heartbeat_ns) > STALLED_AFTER_NS;
}

/* Each returns once what it asked for has happened, so that a script can go on. */

static bool start(const struct recording *recording, struct spool_control *control,
                  struct error *error)
{
    capture_advance(control, CAPTURE_ON);
    if (atomic_load(&control->capture) != CAPTURE_ON)
        return FAIL(error, "the capture into %s has ended, and cannot begin again",
                    recording->output);
    int64_t deadline_ns = clock_now_ns() + START_PATIENCE_NS;
    while (!recording_has_reached(recording, CAPTURE_ON)) {
        if (clock_now_ns() > deadline_ns)
            return FAIL(error, "a traced process does not answer; it begins when it runs again");
        clock_sleep_ns(LOOK_EVERY_NS);
    }
    return true;
}

static bool stop(const struct recording *recording, struct spool_control *control,
                 struct error *error)
{
    capture_advance(control, CAPTURE_ENDED);
    while (spool_has_collector(recording->folder)) {
        if (is_stalled(control))
            return FAIL(error, "the capture has ended, but the collector of %s does not answer",
                        recording->output);
        clock_sleep_ns(LOOK_EVERY_NS);
    }
    return true;
}

static bool snapshot(const struct recording *recording, struct spool_control *control,
                     struct error *error)
{
    uint32_t ticket = atomic_fetch_add(&control->snapshots_asked, 1) + 1;
    for (bool is_alive = true; atomic_load(&control->snapshots_done) < ticket;) {
        if (!is_alive)
            return FAIL(error, "the recording of %s ended, or its collector does not answer",
                        recording->output);
        clock_sleep_ns(LOOK_EVERY_NS);
        is_alive = spool_has_collector(recording->folder) && !is_stalled(control);
    }
    if (!control->snapshot[0])
        return FAIL(error, "the snapshot could not be written beside %s: is the disk full?",
                    recording->output);
    printf("%.*s\n", (int)sizeof control->snapshot, control->snapshot);
    return true;
}

static int run(int argc, char **argv)
{
    static const struct {
        const char *name;
        bool (*act)(const struct recording *, struct spool_control *, struct error *);
    } verbs[] = {{"start", start}, {"stop", stop}, {"snapshot", snapshot}};
    size_t verb = 0;
    while (argc > 1 && verb < COUNT_OF(verbs) && strcmp(verbs[verb].name, argv[1]) != 0)
        verb++;
    if (argc < 2 || argc > 3 || verb == COUNT_OF(verbs))
        return cli_usage(&command_ctl, "give start, stop or snapshot, and at most one trace");
    struct error error;
    struct recording recording;
    struct spool_control *control = recordings_choose(argv[2], &recording, &error)
                                        ? spool_control_open(recording.folder, NULL, &error)
                                        : NULL;
    bool ok = control && verbs[verb].act(&recording, control, &error);
    spool_control_close(control);
    return ok ? EXIT_OK : cli_fail(&error);
}

const struct command command_ctl = {
    "ctl",
    "start|stop|snapshot [FILE]",
    "steer a running recording",
    "FILE is the trace being recorded; it may be left out if there is only one.\n"
    "\n"
    "  start      begin the capture of a recording that waits, as with --paused\n"
    "  stop       end the capture and seal the trace; the program runs on\n"
    "  snapshot   save what the trace holds now as a file of its own, and print its name\n",
    run,
};
