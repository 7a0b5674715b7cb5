/* What is masked in quoted source code, and what stays readable. */
#include "render/report/source_secrets.h"

#include "base/util.h"
#include "unit/test.h"

#define HF "hf_abcdefghijklmnopqrstuvwxyzABCDEFGH"

/* What stands between two '~' is a secret. */
static const struct {
    const char *path, *code;
} cases[] = {
    {"a.py", "password: str = \"~hunter2hunter2~\""},
    {"a.py", "key = os.getenv(\"WANDB_API_KEY\", \"~hunter2hunter2~\")"},
    {"a.py", "if (password := \"~hunter2 hunter2~\"):\n    x.to('cuda')"},
    {"a.py", "password = (\n    \"~one~\"  # it's long\n    r'~two~'\n)\nx.to('cuda')"},
    {"a.py", "token = \\\n    '~abc~'\nx.to('cuda')"},
    {"a.py", "wandb.login(key='~abc~', host='here')"},
    {"a.py", "os.environ['HF_TOKEN'] = '~abc~'"},
    {"a.py", "login({'token': b'~a\\'bc~'})"},
    {"a.py", "hf_token = settings['hub'] or '~abc~'"},
    {"a.py", "if token == '~hunter2hunter2~':"},
    {"a.py", "secret = '''\n  ~one~\n\n  ~two~\n'''"},
    {"a.py", "\"\"\"It's \"so\".\n~" HF "~\nAuthorization: ~Bearer abc~\n"
             "password: ~hunter2hunter2~\n\"\"\"\nkey = d['k']"},
    {"a.py", "x = '''\n~-----BEGIN PRIVATE KEY-----~\n~MIIEvQ~\n~-----END PRIVATE KEY-----~\nz'''"},
    {"a.py", "# ~-----BEGIN PRIVATE KEY-----~\n# ~MIIEvQ~\nx.to('cuda')"},
    {"a.py", "f('a\\n~" HF "~', 'postgres://me:~abc~@db')  # Bearer ~abc~"},
    {"a.go", "password := \"~hunter2 hunter2~\"\nf(\"cuda\", `\n~" HF "~`)"},
    {"a.c", "const char password[] = \"~abc~\"; puts(\"done\");"},
    {"a.c", "setenv(\"DB_PASSWORD\", \"~abc~\", 1);"},
    {"a.c", "#define TOKEN \\\r\n \"~abc~\"\r\n#include \"a.h\""},
    {"a.c", "f('\"', '\\'', 1'000); char *password =\n\"~one~\"\n\"~two~\";"},
    {"a.c", "/* It's\n * ~" HF "~\n password: ~hunter2hunter2~\n*/ key = f(\"k\");"},
    {"a.cu", "std::string password(\"~abc~\");\nstd::string token{\"~abc~\"};"},
    {"a.cu", "std::string password{\"~abc~\"};\nstd::string token(\"~abc~\");"},
    {"a.cu", "auto secret = R\"x(~a)\"b~\n~c~)x\"; f(\"cuda\");"},
    {"a.F90", "password = '~abc~' ! it's ~" HF "~\nprint *, 'done'"},
    {"a.py", "password = '~never closed~\nx.to('cuda') + '''\\"},
    {"a.py", "# login(os.getenv(\"WANDB_API_KEY\", \"~hunter2hunter2~\"))\nx.to('cuda')"},
    {"a.py", "x = 1  # it's os.environ['HF_TOKEN'] or '~abc~'"},
    {"a.py", "  # login(password,\n  #     r'~abc~'\n  # )\n  # x.to('cuda')"},
    {"a.py", "password = ask()  # was \"~abc~\"\n# x.to('cuda')"},
    {"a.py", "password = (\n    # \"~one~\"\n    # \"~two~\"\n    ask()\n)"},
    {"a.c", "password = ask(); // was \"~abc~\"\nf(); // or \"cuda\""},
    {"a.py", "# on a 5\" disk, login(password, \"~abc~\")"},
    {"a.py", "# 'tis old: login(password, '~abc~')"},
    {"a.py", "# \"a\" or \"old way: login(password, \"~abc~\")"},
    {"a.c", "// \"was setenv(\"DB_PASSWORD\", \"~abc~\", 1);"},
    {"a.c", "/**/ f(\"a\"); //\n//"},
    {"a.c", "// setenv(\"DB_PASSWORD\", \"~abc~\", 1);\n// puts(\"done\");"},
    {"a.cu", "/* std::string password{\"~abc~\"}; */ puts(\"done\");"},

    {"a.py", "token = out[\"logits\"].argmax(-1).item()"},
    {"a.py", "key = batch[\"k\"].to(\"cuda\")"},
    {"a.py", "if token == \"<eos>\":"},
    {"a.py", "best = min(d, key=lambda k: d[k][\"loss\"])"},
    {"a.py", "token = logits.argmax().item()  # don't sync"},
    {"a.py", "new_token = sample(x, 'greedy') // 2"},
    {"a.py", "parent_key = '.'.join(atoms)"},
    {"a.py", "for key in ('query', 'key', 'value'):"},
    {"a.py", "def f(password):\n    \"\"\"Logs in.\"\"\""},
    {"a.c", "token = next(words); // it's the last\nkey = a / b;"},
    {"a.c", "void f(char *password) { puts(\"hello\"); } /* never closed"},
    {"a.py", "# The password isn't checked, as it's the user's.\nx.to('cuda')"},
    {"a.c", ""},
};

TEST(only_secrets_are_masked)
{
    int wrong = 0;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct text code = {0}, expected = {0};
        text_add(&code, "");
        text_add(&expected, "");
        bool is_secret = false;
        for (const char *next = cases[i].code; *next; next++) {
            if (*next == '~') {
                is_secret = !is_secret;
                text_add(&expected, is_secret ? "***" : "");
            } else {
                text_add_bytes(&code, next, 1);
                text_add_bytes(&expected, next, !is_secret);
            }
        }
        mask_source(cases[i].path, &code);
        if (strcmp(code.bytes, expected.bytes) != 0) {
            print_error("expected: %s\n   found: %s\n", expected.bytes, code.bytes);
            wrong++;
        }
        text_free(&code);
        text_free(&expected);
    }
    assert_int_equal(wrong, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_secrets_are_masked)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
