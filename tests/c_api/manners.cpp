// The library as a guest: many runs at once, cancellation, isolation, and a process that is left as it was.
#include <dirent.h>
#include <signal.h>
#include <unistd.h>

#include <atomic>
#include <clocale>
#include <thread>

#include "../../examples/embed-cpp/importer.h"
#include "support.h"

static string plugin(const char *name) { return string(getenv("PLUGINS")) + "/" + name + ".so"; }

// Every hundredth has too few digits.
static std::vector<Contact> contacts(int64_t first, int64_t count) {
    std::vector<Contact> made;
    for (int64_t i = 0; i < count; i++)
        made.push_back({first + i, "name", i % 100 == 99 ? "1" : "+" + std::to_string(5550000000 + first + i)});
    return made;
}

CASE(eight_pumps_run_at_once) {
    std::atomic<int> under_way{0};
    std::vector<std::thread> threads;
    for (int64_t pump = 0; pump < 8; pump++) {
        threads.emplace_back([&, pump] {
            bool has_met = false;
            const auto meet = [&](uint64_t) {
                if (!has_met) has_met = true, under_way++;
                while (under_way < 8) usleep(1000);
                return true;
            };
            const Imported done = Importer{plugin("customer"), pump == 7, meet}.run(contacts(pump * 100000, 20000));
            SAME(done.failure.value_or(""), "");
            CHECK(done.contacts.size() == 19800 && done.problems.size() == 200 && done.problems[199].row == 20000);
            for (int64_t i = 0; i < 19800; i++) {
                const Contact &contact = done.contacts[i];
                CHECK(contact.id == pump * 100000 + i + i / 99 && contact.phone == std::to_string(5550000000 + contact.id));
            }
        });
    }
    for (std::thread &thread : threads) thread.join();
}

CASE(another_thread_cancels_in_mid_run) {
    for (const bool isolate : {false, true}) {
        Job job("transform = [{ plugin = 'upper', columns = ['word'] }]");
        std::atomic<bool> has_rows{false};
        if (isolate) dtspump_job_isolate(job, getenv("COMMAND"), 0);
        job.on_write = [&](dtspump_call *, const dtspump_value *) { return has_rows = true, DTSPUMP_OK; };
        job.collect().source({{"word", "text"}}, [](dtspump_call *, dtspump_value *, int64_t) { return DTSPUMP_OK; });
        std::thread canceller([&] {
            while (!has_rows) usleep(1000);
            dtspump_job_cancel(job);
        });
        CHECK(FAILS(job.run(), CANCELLED, "")->error->rows_committed == job.rows.size());
        canceller.join();
    }
}

CASE(the_product_cancels_from_its_progress) {
    const Imported done = Importer{plugin("customer"), false, [](uint64_t rows) { return rows == 0; }}.run(contacts(0, 90000));
    HAS(done.failure.value_or(""), "cancelled");
    CHECK(done.contacts.size() < 80000);
}

CASE(the_product_outlives_an_isolated_plugin) {
    setenv("CRASH_AT", "+5550030000", 1);
    for (const char *how : {"segv", "exit", "abort"}) {
        setenv("CRASH", how, 1);
        HAS((Importer{plugin("crash"), true, nullptr}.run(contacts(0, 60000)).failure.value_or("")), "crash.so");
    }
    setenv("CRASH", "print", 1);
    CHECK((Importer{plugin("crash"), true, nullptr}.run(contacts(30000, 5)).contacts.size() == 5));

    setenv("CRASH_AT", "b", 1);
    for (const string how : {"segv", "hang"}) {
        setenv("CRASH", how.c_str(), 1);
        Job job("transform = [{ name = 'theirs', plugin = '" + plugin("crash") + "', columns = ['word'] }]");
        dtspump_job_isolate(job, nullptr, how == "hang" ? 0.3 : 0);
        const dtspump_report *report = job.words({"a", "b"}).collect().run();
        if (how == "hang") FAILS(report, TIME_LIMIT, "");
        else HAS(FAILS(report, CRASHED, "SIGSEGV")->error->plugin, "theirs");
    }
}

CASE(a_closed_pipe_is_an_error_and_no_signal) {
    int ends[2];
    CHECK(pipe(ends) == 0 && dup2(ends[1], STDOUT_FILENO) >= 0 && close(ends[0]) == 0);
    signal(SIGPIPE, SIG_DFL);
    Job job("[[task]]\nsource.stream = 'in'\ndestination = { file = '-', format = 'csv' }");
    FAILS(job.words(Strings(100000, "word")).run(), CANCELLED, "closed");

    // A program that a script starts gets the signal as ever.
    write_file("run.vbs", "Function Main()\nDTSDestination(1) = CreateObject(\"WScript.Shell\")"
                          ".Run(\"grep -q SigBlk:.0*$ /proc/self/status\", 0, True)\nMain = 1\nEnd Function");
    Job shell("transform = [{ plugin = 'run.vbs', columns = ['word'] }]");
    SUCCEEDS(shell.words({"a"}).collect().run());
    SAME(join(shell.rows), "0");
}

static size_t entries(const char *folder) {
    size_t count = 0;
    DIR *list = opendir(folder);
    while (readdir(list)) count++;
    return closedir(list), count;
}

static string state_of_process() {
    char folder[4096];
    Strings parts{getcwd(folder, sizeof folder), setlocale(LC_ALL, nullptr), std::to_string(entries("/proc/self/fd"))};
    const string status = read_file("/proc/thread-self/status");
    for (const char *line : {"Umask:", "SigBlk:", "SigIgn:", "SigCgt:"})
        parts.push_back(status.substr(status.find(line), status.find('\n', status.find(line)) - status.find(line)));
    for (char **entry = environ; *entry; entry++) parts.push_back(*entry);
    return join(parts);
}

CASE(the_process_is_left_as_it_was) {
    write_file("talk.vbs", "Function Main()\nIf DTSSource(1) = \"talk\" Then SetLocale \"de-de\": MsgBox \"hello\": "
                           "CreateObject(\"WScript.Shell\").Environment(\"Process\")(\"NEW\") = \"1\"\n"
                           "DTSDestination(1) = DTSSource(1)\nMain = 1\nEnd Function");
    // The C library sets up signals of its own with the first thread.
    std::thread([] {}).join();
    const string before = state_of_process();
    Job job("connections.db = 'x.db'\n"
            "[[task]]\nsource.stream = 'in'\ndestination.file = 'a.csv.gz'\ntransform = [{ plugin = 'talk.vbs' }]\n"
            "[[task]]\nsource.file = 'a.csv.gz'\ndestination.file = 'b.jsonl.zst'\n"
            "[[task]]\nsource.file = 'b.jsonl.zst'\ndestination = { connection = 'db', table = 't' }\n"
            "[[task]]\nsource = { connection = 'db', table = 't' }\ndestination.file = 'c.parquet'\n"
            "[[task]]\nsource.file = 'c.parquet'\ndestination = { file = 'd.csv', types.word = 'int32' }\n");
    Strings words(20000, string(100, 'w'));
    words[0] = "talk";
    dtspump_job_threads(job, 4);
    CHECK(FAILS(job.words(words).run(), TOO_MANY_ERRORS, "")->task_count == 5);
    SAME(state_of_process(), before);
    // The kernel lists a joined thread for a moment longer.
    for (int tries = 0; tries < 1000 && entries("/proc/self/task") > 3; tries++) usleep(1000);
    CHECK(entries("/proc/self/task") == 3);
}

// A program's own copies of what the library has inside it.
extern "C" {
int sqlite3_open_v2() { abort(); }
int sqlite3_prepare_v3() { abort(); }
int ZSTD_createCCtx() { abort(); }
int JS_NewRuntime() { abort(); }
int own_rust_catches_a_panic();
}

CASE(the_programs_own_rust_is_undisturbed) {
    SUCCEEDS(Job().words({"a"}).collect().run());
    CHECK(own_rust_catches_a_panic());
}
