// What the samples, GPU tests and benchmarks share: options, a clock, and the line of timings.
// A program prints its result on stdout, the same on every run, and its timings on stderr.
#ifndef CUWHY_SAMPLES_PROGRAM_H
#define CUWHY_SAMPLES_PROGRAM_H

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <initializer_list>

inline double now_ms()
{
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

inline const double program_start_ms = now_ms();

inline void sleep_ms(double duration_ms)
{
    if (duration_ms <= 0)
        return;
    long long duration_ns = duration_ms * 1e6;
    timespec left = {duration_ns / 1000000000, duration_ns % 1000000000};
    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}

// One command-line option: a switch, a whole number with its least value, or a word.
struct Option {
    Option(const char *name, bool *flag, const char *help) : name(name), help(help), flag(flag)
    {
    }
    Option(const char *name, int *number, int least, const char *help)
        : name(name), help(help), number(number), least(least)
    {
    }
    Option(const char *name, const char **word, const char *help)
        : name(name), help(help), word(word)
    {
    }

    bool set(const char *text) const
    {
        if (word) {
            *word = text;
            return true;
        }
        char *end;
        long value = strtol(text, &end, 10);
        *number = value;
        return end != text && *end == '\0' && value >= least && value == *number;
    }

    const char *name;
    const char *help;
    bool *flag = nullptr;
    int *number = nullptr;
    int least = 0;
    const char **word = nullptr;
};

[[noreturn]] inline void exit_with_usage(const char *program, std::initializer_list<Option> options,
                                         int status)
{
    FILE *out = status == 0 ? stdout : stderr;
    fprintf(out, "usage: %s [OPTION]...\n", program);
    for (const Option &option : options) {
        const char *value = option.number ? "N" : option.word ? "WORD" : "";
        fprintf(out, "  %-12s %-5s %s\n", option.name, value, option.help);
    }
    exit(status);
}

inline void parse_options(int argc, char **argv, std::initializer_list<Option> options)
{
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--help") == 0)
            exit_with_usage(argv[0], options, 0);
        const Option *option = options.begin();
        while (option != options.end() && strcmp(option->name, argv[i]) != 0)
            option++;
        if (option == options.end()) {
            fprintf(stderr, "%s: unknown option %s\n", argv[0], argv[i]);
            exit_with_usage(argv[0], options, 2);
        }
        if (option->flag) {
            *option->flag = true;
        } else if (++i == argc || !option->set(argv[i])) {
            fprintf(stderr, "%s: missing or bad value for %s\n", argv[0], option->name);
            exit_with_usage(argv[0], options, 2);
        }
    }
}

struct Timing {
    const char *name;
    double value;
};

// Prints "timing: wall_ms=... NAME=VALUE ...", which tests/gpu and bench/ read.
inline void print_timings(std::initializer_list<Timing> timings)
{
    fprintf(stderr, "timing: wall_ms=%.3f", now_ms() - program_start_ms);
    for (const Timing &timing : timings)
        fprintf(stderr, " %s=%.3f", timing.name, timing.value);
    fputc('\n', stderr);
}

#endif
