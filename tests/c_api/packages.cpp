// Packages, variables, reports, and the mistakes that a program may make.
#include <sys/stat.h>

#include "support.h"

static const string copy = "[[task]]\nsource.file = 'in.csv'\ndestination.file = 'out.csv'\n";

CASE(paths_start_at_the_packages_folder) {
    mkdir("jobs", 0700);
    write_file("jobs/in.csv", "a\n1\n");
    write_file("jobs/job.toml", copy);
    for (dtspump_package *package : {dtspump_package_load("jobs/job.toml"), dtspump_package_parse(copy.c_str(), "jobs")}) {
        CHECK(!dtspump_package_error(package));
        Job job(package);
        const dtspump_report *report = SUCCEEDS(job.run());
        HAS(report->json, "\"rows_written\":1");
        CHECK(job.run() == report && remove("jobs/out.csv") == 0);
    }
}

CASE(a_wrong_package_is_an_error_at_once_and_in_the_run) {
    dtspump_package *package = dtspump_package_parse("[[task]]\nsorce = 1", nullptr);
    HAS(dtspump_package_error(package)->message, ":2: unknown key `sorce`");
    FAILS(Job(package).words({}).run(), PACKAGE, "sorce");
    FAILS(Job(dtspump_package_load("none.toml")).run(), PACKAGE, "none.toml");
}

CASE(built_text_stays_text) {
    const string odd = "'\"\\ ${HOME} $${x} = 1\n[y]", file = "a ${HOME} \"b\".csv";
    write_file(file, "x.y\n1\n");
    dtspump_keys *keys = dtspump_keys_new(), *task = dtspump_keys_append_table(keys, "task");
    dtspump_keys *transform = dtspump_keys_append_table(task, "transform");
    dtspump_keys_set(dtspump_keys_table(keys, "variables"), "Odd", dtspump_text(odd.c_str()));
    dtspump_keys_set(dtspump_keys_table(task, "source"), "file", dtspump_text(file.c_str()));
    dtspump_keys_set(dtspump_keys_table(dtspump_keys_table(task, "source"), "types"), "x.y", dtspump_text("int32"));
    dtspump_keys_set(dtspump_keys_table(task, "destination"), "stream", dtspump_text("out"));
    dtspump_keys_set(transform, "plugin", dtspump_text("vbscript"));
    dtspump_keys_set(dtspump_keys_table(transform, "parameters"), "script", dtspump_text(
        "Function Main()\nDTSDestination(\"z\") = \"${HOME}\" & TypeName(DTSSource(\"x.y\").Value) & "
        "DTSGlobalVariables(\"Odd\").Value\nMain = 1\nEnd Function"));
    Job job(dtspump_package_build(keys, nullptr));
    SUCCEEDS(job.collect().run());
    SAME(join(job.rows), "${HOME}Long" + odd);

    dtspump_keys_set(task, "max_errors", dtspump_text("many"));
    CHECK(!strstr(FAILS(Job(dtspump_package_build(keys, nullptr)).run(), PACKAGE, "of rows")->error->message, "(package)"));
    dtspump_keys_set(dtspump_keys_append_table(task, "source"), "lost", dtspump_int(1));
    FAILS(Job(dtspump_package_build(keys, nullptr)).run(), PACKAGE, "`source` is appended to");
    dtspump_keys_free(keys);
}

CASE(variables_keep_their_types) {
    write_file("type.vbs", "Function Main()\nFor Each n In Array(\"Day\", \"Limit\", \"Code\")\n"
                           "t = t & TypeName(DTSGlobalVariables(n).Value) & \" \"\nNext\n"
                           "DTSDestination(\"t\") = t\nMain = 1\nEnd Function");
    Job job("transform = [{ plugin = 'type.vbs' }]\n[variables]\nLimit = 0.5");
    dtspump_job_variable(job, "Day", "date", dtspump_text("2031-03-09"));
    dtspump_job_variable(job, "Limit", nullptr, dtspump_int(7));
    dtspump_job_variable(job, "Code", nullptr, dtspump_text("007"));
    const dtspump_report *report = SUCCEEDS(job.words({"a"}).collect().run());
    SAME(join(job.rows), "Date Double String ");
    std::map<string, string> left;
    for (size_t i = 0; i < report->variable_count; i++) left[report->variables[i].name] = report->variables[i].text;
    SAME(left["Day"] + " " + left["Code"], "2031-03-09 007");
}

CASE(a_failure_is_data) {
    Job job("name = 'counts'\ndestination.types.word = 'int32'");
    const dtspump_error *error = FAILS(job.words({"1", "x"}).collect().run(), TOO_MANY_ERRORS, "max_errors")->error;
    CHECK(error->row == 2 && error->rows_committed == job.rows.size() && !error->plugin);
    SAME(string(error->task) + " " + error->column, "counts word");
}

CASE(a_check_gives_the_columns_and_moves_no_row) {
    Job job("destination.types.word = 'decimal(9,2) not null'");
    const dtspump_task_report *task = SUCCEEDS(dtspump_job_check(job.words({"1"}).collect()))->tasks[0];
    CHECK(task->column_count == 1 && job.rows_read == 0 && job.rows.empty());
    SAME(string(task->columns[0].name) + " " + task->columns[0].type, "word decimal(9,2) not null");
    SAME(join(job.columns), "word decimal(9,2) not null");
}

CASE(one_task_stops_resumes_restarts_and_is_retried) {
    write_file("in.csv", "n\n1\n2\nx\n4\n");
    const auto load = [](const char *limit) {
        return string("connections.db = 'out.db'\n[[task]]\nname = 'never'\nsource.file = 'none.csv'\n"
                      "destination.file = 'no.csv'\n[[task]]\nname = 'load'\nbatch_size = 1\nrejects = 'bad.csv'\n"
                      "source = { file = 'in.csv', types.n = 'int32' }\n"
                      "destination = { connection = 'db', table = 't' }\nmax_errors = ") + limit;
    };
    const auto committed = [&](const char *limit, std::function<void(dtspump_job *)> start) {
        Job job(load(limit));
        dtspump_job_task(job, "load");
        start(job);
        const dtspump_report *report = job.run();
        return report->task_count ? report->tasks[0]->rows_committed : 99;
    };
    CHECK(committed("0", [](dtspump_job *) {}) == 2);
    CHECK(committed("0", dtspump_job_restart) == 2);
    CHECK(committed("1", dtspump_job_resume) == 3);
    write_file("bad.csv", "n\n3\n");
    CHECK(committed("0", [](dtspump_job *job) { dtspump_job_retry(job, "bad.csv"); }) == 1);
}

CASE(a_mistake_in_a_call_is_what_the_run_reports) {
    struct { dtspump_sinks sinks; void *from_a_later_header; } later{};
    const dtspump_column column{"x", "integral"};
    const dtspump_row_source source{sizeof source, nullptr, &column, 1, [](void *, dtspump_call *, dtspump_value *) { return 0; }};
    const dtspump_row_destination mute{sizeof mute, nullptr, nullptr, nullptr, nullptr, 0};
    const std::map<string, std::function<void(dtspump_job *)>> mistakes = {
        {"dtspump_job_task: `name` is null", [](dtspump_job *job) { dtspump_job_task(job, nullptr); }},
        {"`name` is not UTF-8", [](dtspump_job *job) { dtspump_job_task(job, "\xff"); }},
        {"at least 1", [](dtspump_job *job) { dtspump_job_threads(job, 0); }},
        {"-1 is no number", [](dtspump_job *job) { dtspump_job_isolate(job, nullptr, -1); }},
        {"variable `Day`", [](dtspump_job *job) { dtspump_job_variable(job, "Day", "date", dtspump_text("soon")); }},
        {"`plugin` is null", [](dtspump_job *job) { dtspump_job_link(job, nullptr); }},
        {"`stream` is null", [](dtspump_job *job) { dtspump_job_arrow_source(job, "in", nullptr); }},
        {"`out` is null", [](dtspump_job *job) { dtspump_job_pull(job, "out", nullptr); }},
        {"dtspump_job_pull first", dtspump_job_finish},
        {"column `x`", [&](dtspump_job *job) { dtspump_job_row_source(job, "in", &source); }},
        {"`write` is null", [&](dtspump_job *job) { dtspump_job_row_destination(job, "out", &mute); }},
        {"set the `size`", [](dtspump_job *job) { dtspump_sinks unset{}; dtspump_job_sinks(job, &unset); }},
        {"does not know", [&](dtspump_job *job) { dtspump_job_sinks(job, &later.sinks); }}};
    later.sinks.size = sizeof later;
    Job job;
    dtspump_job_sinks(job, &later.sinks);
    SUCCEEDS(job.words({"a"}).collect().run());
    later.from_a_later_header = &later;
    for (const auto &[message, make] : mistakes) {
        Job wrong;
        make(wrong);
        FAILS(wrong.words({"a"}).collect().run(), PACKAGE, message.c_str());
    }
    FAILS(Job(static_cast<dtspump_package *>(nullptr)).run(), PACKAGE, "`package` is null");
}
