#include "render/report/source_secrets.h"

#include <ctype.h>
#include <stdio.h>

#include "base/memory.h"
#include "base/secrets.h"
#include "base/util.h"

#define LONGEST_RAW_DELIMITER 16
#define SHORTEST_OPAQUE 12
#define LONGEST_SEPARATOR 2
#define BLANKS " \t\r\n"

struct language {
    const char *suffixes, *comment, *quotes;
    bool has_blocks, has_semicolons, has_long_strings;
};

/* What has been read of a statement. */
struct statement {
    enum secrecy secrecy; /* the highest of its names and literals */
    bool awaits_value;    /* the next literal may be the value of a name that has some */
    bool is_directive;
    int depth;
    char last; /* its last sign, or one of those below */
};
enum {
    LAST_NAME = 'n',
    LAST_SECRET_NAME = 's',
    LAST_SUBSCRIPT = 'i'
};

struct lexer {
    const struct language *language;
    const char *start, *place, *end;
    struct statement statement;
    enum secrecy ended_secrecy; /* of a statement that has ended on this line */
    bool is_in_pem;
    bool is_comment; /* the text is a comment, which is being read as code */
    /* In a comment's second reading, the first of an odd number of quotes on a line opens nothing.
     * Each kind has been counted up to here. */
    bool skips_strays;
    const char *counted_to[2];
    struct text out;
};

static const struct language *language_of(const char *path)
{
    static const struct language languages[] = {
        {".py .pyx .jl ", "#", "\"'", false, false, false},
        {".f .f90 .f95 .f03 .f08 .cuf ", "!", "\"'", false, false, false},
        {".go ", "//", "\"`", true, false, false},
        {".rs ", "//", "\"", true, true, true},
        {"", "//", "\"", true, true, false},
    };
    const char *dot = strrchr(path, '.');
    char *suffix = xprintf("%s ", dot ? dot : path);
    const struct language *language = languages;
    while (*language->suffixes && !strcasestr(language->suffixes, suffix))
        language++;
    free(suffix);
    return language;
}

static bool is_in(char c, const char *set)
{
    return c && strchr(set, c);
}

static bool is_in_name(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

static const char *find(const char *from, const char *to, const char *text)
{
    const char *found = memmem(from, (size_t)(to - from), text, strlen(text));
    return found ? found : to;
}

static void copy_to(struct lexer *lexer, const char *to)
{
    to = to < lexer->end ? to : lexer->end;
    text_add_bytes(&lexer->out, lexer->place, (size_t)(to - lexer->place));
    lexer->place = to;
}

/* One line of a literal or a comment. The rules for commands are too slow for a very long one. */
static void take_line(struct lexer *lexer, const char *end, bool is_secret)
{
    while (lexer->place < end && is_in(*lexer->place, " \t\r"))
        copy_to(lexer, lexer->place + 1);
    const char *line = lexer->place, *begin = find(line, end, "-----BEGIN ");
    char shown[COMMAND_BYTES] = SECRET_MASK;
    if (!is_secret && !lexer->is_in_pem && end - line < COMMAND_BYTES) {
        char *text = xprintf("%.*s", (int)(end - line), line);
        mask_argument(&(struct masker){.has_program = true}, text, shown, sizeof shown);
        free(text);
    }
    if (begin < end || lexer->is_in_pem)
        lexer->is_in_pem = find(begin < end ? begin : line, end, "-----END ") == end;
    text_add(&lexer->out, line < end ? shown : "");
    lexer->place = end;
}

/* An escaped newline ends a line too, or its letter would seem to begin the next word. */
static void take_text(struct lexer *lexer, const char *end, bool is_secret)
{
    while (lexer->place < end) {
        const char *stop = lexer->place;
        while (stop < end && *stop != '\n' && (is_secret || !starts_with(stop, "\\n")))
            stop++;
        take_line(lexer, stop, is_secret);
        if (stop < end)
            copy_to(lexer, stop + (*stop == '\n' ? 1 : 2));
    }
}

static bool note_name(struct statement *statement, const char *name, const char *end)
{
    enum secrecy secrecy = name_secrecy(name, end);
    statement->secrecy = secrecy > statement->secrecy ? secrecy : statement->secrecy;
    statement->awaits_value |= secrecy != SECRECY_NONE;
    return secrecy != SECRECY_NONE;
}

/* A long word with digits, unlike "cuda" or "<eos>". */
static bool is_opaque(const char *text, const char *end)
{
    return end - text >= SHORTEST_OPAQUE && find(text, end, " ") == end &&
           text + strcspn(text, "0123456789\"'") < end;
}

static bool holds_secret(const struct statement *statement, const char *text, const char *end)
{
    if (statement->secrecy == SECRECY_NONE || statement->last == LAST_SUBSCRIPT)
        return false;
    return statement->secrecy == SECRECY_SURE || is_opaque(text, end) ||
           (statement->awaits_value && end - text > LONGEST_SEPARATOR &&
            (is_in(statement->last, "=:({\"") || statement->last == LAST_SECRET_NAME));
}

static void take_literal(struct lexer *lexer)
{
    const char *open = lexer->place, *text = open + 1, *end;
    char close[LONGEST_RAW_DELIMITER + 3] = {*open};
    size_t delimiter = strcspn(text, "( \"\n");
    if (lexer->language->has_blocks && open > lexer->start && open[-1] == 'R' &&
        delimiter <= LONGEST_RAW_DELIMITER && text[delimiter] == '(') {
        (void)snprintf(close, sizeof close, ")%.*s\"", (int)delimiter, text);
        text += delimiter + 1;
    } else if (!lexer->language->has_blocks && open[1] == *open && open[2] == *open) {
        close[1] = close[2] = *open;
        text += 2;
    }
    bool is_raw = is_in(*close, ")`");
    bool is_long = is_raw || close[1] || lexer->language->has_long_strings;
    for (end = text; end < lexer->end && !starts_with(end, close) && (is_long || *end != '\n');)
        end += *end == '\\' && !is_raw && end + 1 < lexer->end ? 2 + starts_with(end, "\\\r\n") : 1;
    copy_to(lexer, text);
    take_text(lexer, end, holds_secret(&lexer->statement, text, end));
    if (starts_with(end, close))
        copy_to(lexer, end + strlen(close));
    note_name(&lexer->statement, text, end);
    lexer->statement.last = '"';
}

static void take_name(struct lexer *lexer)
{
    const char *name = lexer->place, *end = name;
    while (is_in_name(*end))
        end++;
    copy_to(lexer, end);
    /* Prose has quotes too, as in it's or 5". */
    if (lexer->is_comment && is_in(*end, lexer->skips_strays ? "'" : "'\"") &&
        name + strspn(name, "bfruBFLRU8") < end)
        copy_to(lexer, end + 1);
    else if (end - name <= 3 && is_in(*end, lexer->language->quotes)) /* a prefix, as in rb"" */
        return;
    lexer->statement.last = note_name(&lexer->statement, name, end) ? LAST_SECRET_NAME : LAST_NAME;
    lexer->is_in_pem = false;
}

static bool ends_statement(const struct lexer *lexer, char sign)
{
    const struct statement *statement = &lexer->statement;
    if (sign != '\n')
        return sign == ';' || (sign == '{' && statement->last == ')');
    return statement->is_directive || (!lexer->language->has_semicolons && statement->depth <= 0 &&
                                       !is_in(statement->last, "=+&"));
}

static void take_sign(struct lexer *lexer)
{
    struct statement *statement = &lexer->statement;
    const char *sign = lexer->place;
    /* In C, an apostrophe may also separate digits, and in Rust begin a lifetime. */
    bool is_escape = starts_with(sign, "'\\") && sign[2] && sign[3] == '\'';
    bool is_character = *sign == '\'' && sign[1] && sign[2] == '\'';
    copy_to(lexer, sign + (is_escape ? 4 : 1 + 2 * is_character));
    lexer->ended_secrecy = *sign == ';'    ? statement->secrecy
                           : *sign == '\n' ? SECRECY_NONE
                                           : lexer->ended_secrecy;
    if (ends_statement(lexer, *sign)) {
        *statement = (struct statement){0};
    } else if (*sign == '\\' && is_in(sign[1], "\r\n")) {
        copy_to(lexer, sign + 2 + (sign[1] == '\r'));
    } else if (!is_in(*sign, BLANKS)) {
        bool has_braces = !lexer->language->has_blocks;
        statement->depth += is_in(*sign, has_braces ? "([{" : "([");
        statement->depth -= is_in(*sign, has_braces ? ")]}" : ")]");
        statement->is_directive |= *sign == '#';
        if (is_in(*sign, ",.)") || (is_in(*sign, "=!") && sign[1] == '=') ||
            (is_in(*sign, "({") && statement->last == LAST_NAME))
            statement->awaits_value = false;
        bool is_subscript =
            *sign == '[' && sign > lexer->start && (is_in_name(sign[-1]) || is_in(sign[-1], ")]"));
        statement->last = (char)(is_subscript ? LAST_SUBSCRIPT : *sign);
    }
}

static bool is_stray(struct lexer *lexer)
{
    const char **next = &lexer->counted_to[*lexer->place == '"'];
    bool is_odd = false;
    if (!lexer->skips_strays || (*next && *next > lexer->place))
        return false;
    for (*next = lexer->place; *next < lexer->end && **next != '\n'; ++*next)
        is_odd ^= **next == *lexer->place;
    return is_odd;
}

static void take_code(struct lexer *lexer)
{
    bool is_quote = is_in(*lexer->place, lexer->language->quotes);
    if (is_quote && is_stray(lexer))
        copy_to(lexer, lexer->place + 1);
    else if (is_quote)
        take_literal(lexer);
    else if (is_in_name(*lexer->place))
        take_name(lexer);
    else
        take_sign(lexer);
}

static struct lexer lexer_for(const struct language *language, const struct text *text)
{
    struct lexer lexer = {.language = language,
                          .start = text->bytes,
                          .place = text->bytes,
                          .end = text->bytes + text->length};
    text_add(&lexer.out, "");
    return lexer;
}

static void replace_text(struct text *text, const struct lexer *lexer)
{
    text_free(text);
    *text = lexer->out;
}

static bool skip_comment_mark(struct lexer *lexer)
{
    const char *mark = lexer->language->comment;
    bool is_there = starts_with(lexer->place, mark);
    copy_to(lexer, lexer->place + (is_there ? strlen(mark) : 0));
    return is_there;
}

/* A comment on a secret may give an earlier one. */
static void mask_as_code(const struct lexer *outer, bool skips_strays, struct text *comment)
{
    struct lexer lexer = lexer_for(outer->language, comment);
    lexer.statement.secrecy =
        outer->statement.secrecy ? outer->statement.secrecy : outer->ended_secrecy;
    lexer.statement.depth = outer->statement.depth;
    lexer.is_comment = true;
    lexer.skips_strays = skips_strays;
    while (lexer.place < lexer.end)
        if (!skip_comment_mark(&lexer))
            take_code(&lexer);
    replace_text(comment, &lexer);
}

static void mask_as_prose(const struct language *language, struct text *comment)
{
    struct lexer lexer = lexer_for(language, comment);
    while (lexer.place < lexer.end) {
        skip_comment_mark(&lexer);
        take_text(&lexer, find(lexer.place, lexer.end, "\n"), false);
        copy_to(&lexer, lexer.place + strspn(lexer.place, BLANKS));
    }
    replace_text(comment, &lexer);
}

/* It may be prose, or code that was commented out, so it is read as both. */
static void take_comment(struct lexer *lexer, const char *end)
{
    struct text comment = {0};
    text_add_bytes(&comment, lexer->place, (size_t)(end - lexer->place));
    mask_as_code(lexer, false, &comment);
    mask_as_code(lexer, true, &comment);
    mask_as_prose(lexer->language, &comment);
    text_add_bytes(&lexer->out, comment.bytes, comment.length);
    text_free(&comment);
    lexer->place = end;
}

/* Those that follow each other are one, as a statement in them may go on. */
static const char *end_of_line_comments(const struct lexer *lexer)
{
    const char *end = lexer->place;
    while (starts_with(end + strspn(end, BLANKS), lexer->language->comment))
        end = find(end + strspn(end, BLANKS), lexer->end, "\n");
    return end;
}

void mask_source(const char *path, struct text *source)
{
    struct lexer lexer = lexer_for(language_of(path), source);
    while (lexer.place < lexer.end) {
        if (starts_with(lexer.place, lexer.language->comment)) {
            take_comment(&lexer, end_of_line_comments(&lexer));
        } else if (lexer.language->has_blocks && starts_with(lexer.place, "/*")) {
            copy_to(&lexer, lexer.place + 2);
            take_comment(&lexer, find(lexer.place, lexer.end, "*/"));
            copy_to(&lexer, lexer.place + 2);
        } else {
            take_code(&lexer);
        }
    }
    replace_text(source, &lexer);
}
