// What the cases share. A case that passes prints nothing.
#pragma once

#include <dtspump_host.h>

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <vector>

using std::string;
using Strings = std::vector<string>;

std::map<string, void (*)()> &cases();
#define CASE(name)                                                    \
    static void name();                                               \
    static const bool name##_is_listed = (cases()[#name] = name, true); \
    static void name()

#define CHECK(condition) check(condition, #condition, __FILE__, __LINE__)
#define SAME(found, expected) check_text(found, expected, true, __FILE__, __LINE__)
#define HAS(text, part) check_text(text, part, false, __FILE__, __LINE__)
#define SUCCEEDS(report) check_error(report, 0, "", __FILE__, __LINE__)
#define FAILS(report, code, part) check_error(report, DTSPUMP_ERROR_##code, part, __FILE__, __LINE__)

void check(bool holds, const string &what, const char *file, int line);
void check_text(const string &found, const string &expected, bool is_whole, const char *file, int line);
const dtspump_report *check_error(const dtspump_report *report, int code, const char *part, const char *file, int line);

void write_file(const string &name, const string &text);
string read_file(const string &name);
string join(const Strings &parts, const char *between = "\n");
// The first letter of its kind, and then the value; but text is just itself.
string show(dtspump_value value);

// A job of one task, from the stream "in" to the stream "out" unless `keys` are a whole package.
struct Job {
    dtspump_job *job;
    // What `collect` and `listen` have got.
    Strings columns, rows, events;
    std::function<int(dtspump_call *, const dtspump_value *)> on_write;
    std::function<int(dtspump_call *, dtspump_value *, int64_t)> on_read;
    std::function<int(const string &)> on_event;
    int64_t rows_read = 0;

    explicit Job(const string &keys = "");
    explicit Job(dtspump_package *package);
    Job(const Job &) = delete;
    ~Job() { dtspump_job_free(job); }
    operator dtspump_job *() const { return job; }

    // `read` gets the row's index.
    Job &source(std::vector<dtspump_column> columns, decltype(on_read) read);
    // A text column `word`.
    Job &words(Strings words);
    dtspump_row_destination collector(bool may_refuse = false);
    Job &collect(bool may_refuse = false);
    Job &listen();
    const dtspump_report *run() { return dtspump_job_run(job); }
};
