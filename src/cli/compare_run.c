#include "cli/compare_run.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/util.h"
#include "cli/cli.h"
#include "cli/prediction.h"
#include "render/report/comparison.h"

#define DEFAULT_ROUNDS 10

struct course {
    struct compare_request *request;
    struct testbed testbed;
    struct temp_folder trace_folder;
    struct trial warm_up; /* the baseline's */
    struct traced_run traced[SIDE_COUNT];
    struct schedule schedule;
    struct contest contest;
    struct error error;
};

static bool tries_remedies(const struct compare_request *request)
{
    return !request->runs.tried.count && !request->runs.baseline_command;
}

static int count_traced_runs(const struct compare_request *request)
{
    return request->no_prediction           ? 0
           : request->runs.baseline_command ? SIDE_COUNT
                                            : tries_remedies(request);
}

/* On a terminal each step takes the last one's place, and "" clears it. */
static void show_progress(const char *step)
{
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "\r\033[K%s", step);
    else if (*step)
        cli_say("%s", step);
}

static void announce_start(const struct compare_request *request)
{
    static const char *const traced[] = {"", " and once traced", ", and each command once traced"};
    cli_say("%s will run once to warm up%s, and then in timed rounds. Its output is not shown.",
            (request->runs.baseline_command ? request->runs.baseline_command
                                            : request->runs.command)[0],
            traced[count_traced_runs(request)]);
    struct stat input;
    if (fstat(STDIN_FILENO, &input) == 0 && S_ISFIFO(input.st_mode))
        cli_say("a pipe cannot be read again, so the runs get no input; a file given with < can");
}

/* Each comparison warms its changed side up. Several remedies may end with one of the winners. */
static void announce_rounds(const struct course *course, unsigned chosen)
{
    const struct schedule *schedule = &course->schedule;
    int64_t count = (int64_t)schedule->rivals + 1, run_ns = course->warm_up.wall_ns;
    int64_t rounds = (int64_t)schedule->most_rounds;
    int64_t most = (count + (count > 1)) * (1 + SIDE_COUNT * rounds);
    int64_t fewest = count * (1 + SIDE_COUNT * (schedule->stops_early ? FEWEST_ROUNDS : rounds));
    char *names = remedies_name(chosen, ", ");
    const char *subject = chosen                              ? names
                          : course->request->runs.tried.count ? "the setting"
                                                              : "both";
    show_progress("");
    if (fewest == most)
        cli_say("to measure %s takes %lld more runs, or about %s", subject, (long long)most,
                format_duration(most * run_ns).text);
    else
        cli_say("to measure %s takes %lld to %lld more runs, or about %s to %s", subject,
                (long long)fewest, (long long)most, format_duration(fewest * run_ns).text,
                format_duration(most * run_ns).text);
    free(names);
}

static void show_round(const struct comparison *comparison, int64_t elapsed_ns)
{
    struct text step = {0};
    size_t done = comparison->rounds.count, most = comparison->schedule.most_rounds;
    const char *bound = comparison->schedule.stops_early ? "at most " : "";
    char *names = remedies_name(comparison_remedies(comparison), "+");
    text_printf(&step, "%s%sround %zu of %s%zu", names, *names ? ": " : "", done + 1, bound, most);
    if (done)
        text_printf(&step, ", %sabout %s left", bound,
                    format_duration(elapsed_ns / (int64_t)done * (int64_t)(most - done)).text);
    show_progress(step.bytes);
    text_free(&step);
    free(names);
}

static bool run_rounds(struct rounds *rounds, struct error *error)
{
    struct comparison *comparison = rounds->comparison;
    int64_t start_ns = clock_now_ns();
    do {
        show_round(comparison, clock_now_ns() - start_ns);
        if (!rounds_add(rounds, error))
            return false;
    } while (!comparison_is_over(comparison));
    return true;
}

static struct comparison comparison_of(const struct course *course, unsigned applied)
{
    bool is_one = __builtin_popcount(applied) == 1;
    return (struct comparison){.command = course->request->runs.command,
                               .baseline_command = course->request->runs.baseline_command,
                               .remedy = is_one ? &remedies[__builtin_ctz(applied)] : NULL,
                               .together = is_one ? 0 : applied,
                               .higher_is_better = course->request->higher_is_better,
                               .schedule = course->schedule};
}

/* What was measured before a failure is kept. */
static bool measure(struct course *course, unsigned applied)
{
    struct comparison *comparison = &course->contest.comparisons[course->contest.count];
    *comparison = comparison_of(course, applied);
    if (applied)
        comparison->prediction = predict(&course->traced[SIDE_BASELINE], applied);
    struct rounds rounds = {comparison, &course->testbed, .request = &course->request->runs};
    show_progress("warming up");
    bool finished = rounds_prepare(&rounds, &course->error) &&
                    rounds_settle(&rounds, &course->warm_up, &course->error) &&
                    rounds_warm_up(&rounds, &course->error) && run_rounds(&rounds, &course->error);
    rounds_free(&rounds);
    if (comparison->rounds.count >= FEWEST_ROUNDS) {
        comparison_judge(comparison);
        course->contest.count++;
    }
    return finished;
}

/* Before the traced run: it finds a wrong command soonest, and fills the JIT cache. */
static bool warm_up(struct course *course)
{
    struct comparison comparison = comparison_of(course, 0);
    struct rounds rounds = {&comparison, &course->testbed, .request = &course->request->runs};
    show_progress("warming up");
    bool ok = rounds_prepare(&rounds, &course->error) &&
              rounds_run(&rounds, SIDE_BASELINE, &course->warm_up, &course->error) &&
              rounds_settle(&rounds, &course->warm_up, &course->error);
    rounds_free(&rounds);
    comparison_free(&comparison);
    const char *absent = ok ? file_watch_find_absent(&course->request->watch) : NULL;
    if (absent)
        return FAIL(&course->error, "--files %s: the command has run, and that is not there",
                    absent);
    return ok;
}

static void trace_side(struct course *course, enum side side, bool is_kept)
{
    const struct compare_request *request = course->request;
    const struct rounds_request *runs = &request->runs;
    struct trial_plan plan = {runs->command, runs->tried.items, .duration_ns = runs->duration_ns};
    if (side == SIDE_BASELINE && runs->baseline_command) {
        plan.command = runs->baseline_command;
        plan.settings = runs->baseline_settings.items;
    }
    char *path = is_kept && request->trace_path
                     ? xstrdup(request->trace_path)
                     : xprintf("%s/trace-%d.sqlite", course->trace_folder.path, side);
    show_progress("tracing");
    course->traced[side] = traced_run_make(&course->testbed, plan, path);
    free(path);
}

/* The JSON has keys for the pool alone, and where nothing is called for its proof says why. */
static unsigned choose_remedies(const struct course *course)
{
    if (!tries_remedies(course->request) || course->request->remedies)
        return course->request->remedies;
    unsigned called_for = traced_run_remedies(&course->traced[SIDE_BASELINE]);
    for (enum remedy remedy = 0; remedy < REMEDY_COUNT; remedy++)
        if (called_for & REMEDY_BIT(remedy) && remedies[remedy].changes_numbers) {
            called_for &= ~REMEDY_BIT(remedy);
            show_progress("");
            cli_say("%s might help too, but changes numbers: it is measured only with --use %s",
                    remedy_name(remedy), remedy_name(remedy));
        }
    return called_for | (!called_for || course->request->json ? REMEDY_BIT(REMEDY_POOL) : 0);
}

static bool run_all(struct course *course)
{
    const struct compare_request *request = course->request;
    if (!warm_up(course))
        return false;
    int traced_runs = count_traced_runs(request);
    for (int side = 0; side < traced_runs; side++)
        trace_side(course, (enum side)side, side == traced_runs - 1);
    if (!traced_runs)
        error_format(&course->traced[SIDE_BASELINE].failure, "--no-prediction was given");
    if (course->testbed.interrupted_by)
        return FAIL(&course->error, "interrupted");
    unsigned chosen = choose_remedies(course);
    course->schedule =
        (struct schedule){.most_rounds = request->rounds ? (size_t)request->rounds : DEFAULT_ROUNDS,
                          .rivals = chosen ? (size_t)__builtin_popcount(chosen) - 1 : 0,
                          .stops_early = chosen && !request->rounds};
    announce_rounds(course, chosen);
    if (!chosen)
        return measure(course, 0);
    for (enum remedy remedy = 0; remedy < REMEDY_COUNT; remedy++)
        if (chosen & REMEDY_BIT(remedy) && !measure(course, REMEDY_BIT(remedy)))
            return false;
    unsigned winners = contest_winners(&course->contest);
    return __builtin_popcount(winners) < 2 || measure(course, winners);
}

static void print_result(struct course *course)
{
    const struct traced_run *old = &course->traced[SIDE_BASELINE];
    const struct traced_run *new = &course->traced[SIDE_CHANGED];
    struct error error = old->report ? new->failure : old->failure;
    struct diff *diff = old->report && new->report
                            ? diff_make((const struct trace *[]){old->trace, new->trace},
                                        (const struct report *[]){old->report, new->report}, &error)
                            : NULL;
    struct finding_changes changes = {
        diff, !diff && course->request->runs.baseline_command ? error.message : NULL};
    (course->request->json ? contest_print_json : contest_print_text)(stdout, &course->contest,
                                                                      changes);
    fflush(stdout);
    if (diff)
        diff_free(diff);
}

/* Only a loss that the whole interval shows counts, so that noise seldom fails a build. */
static int judge_new_command(const struct comparison *comparison, double limit_percent)
{
    if (comparison_agreement(comparison) == AGREEMENT_DIFFERENT)
        cli_say("the new command's results differ from the old one's");
    else if (comparison->speedup.high * (1 + limit_percent / 100) < 1)
        cli_say("the new command is slower by more than %g%%", limit_percent);
    else
        return EXIT_OK;
    return EXIT_REGRESSED;
}

static int run_course(struct course *course)
{
    struct compare_request *request = course->request;
    if (!testbed_open(&course->testbed, &request->watch, &course->error))
        return cli_fail(&course->error);
    announce_start(request);
    bool finished = run_all(course);
    show_progress("");
    int status = finished ? EXIT_OK : cli_fail(&course->error);
    if (course->contest.count)
        print_result(course);
    if (finished && request->runs.baseline_command)
        status = judge_new_command(&course->contest.comparisons[0], request->limit_percent);
    testbed_close(&course->testbed);
    return status;
}

static bool can_be_made(const char *path)
{
    char *folder = xprintf("%.*s.", (int)(path_base(path) - path), path);
    bool can = access(folder, W_OK | X_OK) == 0;
    free(folder);
    return can;
}

int compare_run(struct compare_request *request)
{
    if (request->trace_path && access(request->trace_path, F_OK) == 0) {
        cli_say("%s exists: remove it, or give -o another name", request->trace_path);
        return EXIT_FAILED;
    }
    if (request->trace_path && !can_be_made(request->trace_path)) {
        cli_say("cannot write %s: %m", request->trace_path);
        return EXIT_FAILED;
    }
    struct course course = {request, .contest.watch = &request->watch};
    if (!temp_folder_make(&course.trace_folder, &course.error))
        return cli_fail(&course.error);
    int status = run_course(&course);
    for (size_t i = 0; i < COUNT_OF(course.contest.comparisons); i++)
        comparison_free(&course.contest.comparisons[i]);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        traced_run_free(&course.traced[side]);
    written_files_free(&course.warm_up.files);
    temp_folder_remove(&course.trace_folder);
    /* A shell stops its script only for a child that the signal ended. */
    if (course.testbed.interrupted_by)
        raise(course.testbed.interrupted_by);
    return status;
}
