/* cuwhy view: the report in a browser. */
#include <limits.h>
#include <pwd.h>
#include <signal.h>
#include <unistd.h>

#include "base/units.h"
#include "cli/showing.h"
#include "serve/server.h"

enum {
    OPTION_PORT = 0x100,
    OPTION_PERFETTO,
};

struct view {
    struct showing showing;
    int64_t port;
    const char *perfetto_url;
};

static int parse(int argc, char **argv, struct view *view)
{
    static const struct option options[] = {
        {"port", required_argument, NULL, OPTION_PORT},
        {"perfetto", required_argument, NULL, OPTION_PERFETTO},
        SHOWING_OPTIONS,
        {0},
    };
    int status = KEEP_PARSING;
    for (int option;
         status == KEEP_PARSING && (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        struct error error;
        bool ok = true;
        if (option == OPTION_PORT)
            ok = parse_integer(optarg, 0, UINT16_MAX, &view->port, &error);
        else if (option == OPTION_PERFETTO)
            ok = page_check_perfetto_url(view->perfetto_url = optarg, &error);
        else
            status = showing_option(&command_view, option, argv, &view->showing);
        if (!ok)
            status = cli_usage(&command_view, "%s", error.message);
    }
    if (status == KEEP_PARSING && optind == argc)
        return cli_usage(&command_view, "give a trace to view");
    return status;
}

static void print_address(const struct server *server)
{
    char host[HOST_NAME_MAX + 1] = "HOST";
    gethostname(host, sizeof host - 1);
    const struct passwd *user = getpwuid(getuid());
    int port = server_port(server);
    printf("%s\n\n"
           "Open that in a browser. If the browser is on another machine, first run there:\n"
           "  ssh -N -L %d:127.0.0.1:%d %s%s%s\n"
           "Press Ctrl-C to stop.\n",
           server_address(server), port, port, user ? user->pw_name : "", user ? "@" : "", host);
    fflush(stdout);
}

static bool serve(const struct view *view, struct error *error)
{
    struct page page = {.source_count = view->showing.source_count,
                        .perfetto_url = view->perfetto_url};
    memcpy(page.sources, view->showing.sources, sizeof page.sources);

    /* Blocked before the server's threads inherit the mask, so that only sigwait() takes them. */
    sigset_t stoppers, before;
    sigemptyset(&stoppers);
    sigaddset(&stoppers, SIGINT);
    sigaddset(&stoppers, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stoppers, &before);
    signal(SIGPIPE, SIG_IGN);
    struct server *server = server_start(&page, (int)view->port, error);
    if (!server)
        return false;
    print_address(server);
    int received;
    sigwait(&stoppers, &received);
    /* A second Ctrl-C does not wait for a timeline that is being made. */
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    server_stop(server);
    return true;
}

static int run(int argc, char **argv)
{
    struct view view = {SHOWING_DEFAULTS, .perfetto_url = PAGE_DEFAULT_PERFETTO};
    int status = parse(argc, argv, &view);
    if (status != KEEP_PARSING)
        return status;
    struct error error;
    bool ok = showing_open(&view.showing, argv + optind, argc - optind, false, &error) &&
              serve(&view, &error);
    showing_close(&view.showing);
    return ok ? EXIT_OK : cli_fail(&error);
}

const struct command command_view = {
    .name = "view",
    .synopsis = "FILE... [--port N] [--perfetto URL] [options]",
    .purpose = "show the report in a browser, linked into Perfetto",
    .options =
        "Serves the report on 127.0.0.1, and prints its address. Two traces are compared.\n\n"
        "  --port N                 listen here, not on any free port\n"
        "  --perfetto URL           a Perfetto UI other than " PAGE_DEFAULT_PERFETTO
        "\n" SHOWING_OPTIONS_HELP,
    .run = run,
};
