// Rows one at a time, and the sinks.
#include "support.h"

CASE(every_type_goes_in_and_comes_out) {
    const std::vector<dtspump_column> columns = {
        {"a", "bool"}, {"b", "int16"}, {"c", "uint64"}, {"d", "float32"}, {"e", "decimal(9,2)"}, {"f", "text"},
        {"g", "binary"}, {"h", "date"}, {"i", "time"}, {"j", "timestamp"}, {"k", "timestamptz"}, {"l", "uuid"}};
    const std::vector<dtspump_value> values = {
        dtspump_bool(7), dtspump_text("-12"), dtspump_text("18446744073709551615"), dtspump_float(0.5),
        dtspump_int(12), dtspump_text("größe"), dtspump_bytes("ab", 2), dtspump_text("2031-03-09"),
        dtspump_text("08:15:00.25"), dtspump_text("2031-03-09 08:15:00"), dtspump_text("2031-03-09 08:15:00+02:00"),
        dtspump_text("00112233-4455-6677-8899-aabbccddeeff")};
    Job job;
    job.collect().source(columns, [&](dtspump_call *, dtspump_value *row, int64_t index) {
        if (index == 0) std::copy(values.begin(), values.end(), row);
        return index < 2 ? DTSPUMP_OK : DTSPUMP_END;
    });
    SUCCEEDS(job.run());
    SAME(job.rows.at(0), "b1|i-12|18446744073709551615|f0.500000|12.00|größe|yab|2031-03-09|08:15:00.25|"
                         "2031-03-09 08:15:00|2031-03-09 06:15:00+00:00|00112233-4455-6677-8899-aabbccddeeff");
    SAME(job.rows.at(1), join(Strings(12, "NULL"), "|"));
    SAME(job.columns.at(4), "e decimal(9,2)");
    SAME(join(job.events), "finish");
}

CASE(a_value_that_does_not_fit_names_its_place) {
    dtspump_value strange = dtspump_null();
    strange.kind = 99;
    const struct { const char *type; dtspump_value value; const char *cause; } misfits[] = {
        {"text", dtspump_text("\xff"), "not UTF-8"},
        {"text", dtspump_text_n(nullptr, 3), "`data`"},
        {"text", strange, "`kind`"},
        {"text not null", dtspump_null(), "NOT NULL"},
        {"int8", dtspump_int(300), "int8"},
        {"time", dtspump_text("08:15:00.123456789"), "microsecond"}};
    for (const auto &misfit : misfits) {
        Job job;
        job.collect().source({{"x", misfit.type}}, [&](dtspump_call *, dtspump_value *row, int64_t) {
            return row[0] = misfit.value, DTSPUMP_OK;
        });
        HAS(FAILS(job.run(), STREAM, misfit.cause)->error->message, "row 1, column `x`");
    }
}

CASE(a_refused_row_fails_alone_and_goes_to_the_rejects) {
    Job job("max_errors = 100"), rejects;
    int64_t offered = 0;
    job.on_write = [&](dtspump_call *call, const dtspump_value *row) {
        CHECK(row[0].integer == offered++);
        return row[0].integer % 1000 < 2 ? dtspump_refuse(call, "not today") : DTSPUMP_OK;
    };
    job.collect(true).listen().source({{"n", "int64"}}, [](dtspump_call *, dtspump_value *row, int64_t index) {
        return row[0] = dtspump_int(index), index < 50000 ? DTSPUMP_OK : DTSPUMP_END;
    });
    const dtspump_row_destination keeper = rejects.collector();
    dtspump_job_row_rejects(job, "in", &keeper);
    const dtspump_task_report *task = SUCCEEDS(job.run())->tasks[0];
    CHECK(task->rows_read == 50000 && task->rows_failed == 100 && task->rows_written == 49900);
    CHECK(task->rows_committed == 49900 && job.rows.size() == 49900 && rejects.rows.size() == 100);
    SAME(job.events.at(3), "failed 2 1001 n=1000: not today");
    SAME(rejects.rows.at(2), "i1000|i1001|destination|NULL|NULL|not today");
}

CASE(a_destination_that_gives_up_keeps_its_count) {
    for (const int answer : {DTSPUMP_FAIL, DTSPUMP_REFUSE, DTSPUMP_STOP}) {
        Job job;
        job.on_write = [&](dtspump_call *call, const dtspump_value *row) -> int {
            return show(row[0]) == "c" ? dtspump_fail(call, "disk full"), answer : DTSPUMP_OK;
        };
        const dtspump_report *report = job.words({"a", "b", "c", "d"}).collect().run();
        if (answer == DTSPUMP_STOP) FAILS(report, CANCELLED, "");
        else FAILS(report, STREAM, answer == DTSPUMP_FAIL ? "disk full" : "may_refuse");
        CHECK(report->error->rows_committed == 2 && job.rows.size() == 2 && job.events.empty());
    }
}

CASE(a_source_that_waits_lets_its_rows_go_ahead) {
    Job job;
    job.collect().source({{"n", "int64"}}, [&](dtspump_call *call, dtspump_value *, int64_t index) -> int {
        if (index == 0) return DTSPUMP_OK;
        return job.rows.empty() ? DTSPUMP_WAIT : dtspump_fail(call, "the line is down");
    });
    FAILS(job.run(), STREAM, "stream in: the line is down");
}

CASE(sinks_hear_of_each_side_and_of_the_log) {
    const string rows = "n\n1\n2,2\n3\nx\n";
    write_file("in.csv", rows);
    write_file("say.js", "function Main() { var n = DTSSource('n').Value; if (n == 1) MsgBox('hello');\n"
                         "if (n == 3) throw new Error('three'); DTSDestination('n') = n; return DTSTransformStat_OK }");
    Job job("[[task]]\nname = 'load'\nsource.file = 'in.csv'\ndestination.stream = 'out'\nmax_errors = 9\n"
            "transform = [{ plugin = 'say.js' }]");
    string progress;
    job.on_event = [&](const string &event) { return event[0] == 'p' && (progress = event, 1), DTSPUMP_OK; };
    SUCCEEDS(job.collect().listen().run());
    SAME(job.events.at(0), "task load");
    SAME(job.events.at(1), "log 1 say.js 1 hello");
    HAS(job.events.at(2), "failed 0 2 2,2: ");
    HAS(job.events.at(3), "failed 1 3 say.js n=3: ");
    SAME(progress, "progress 4 " + std::to_string(rows.size()));
}

CASE(each_sink_may_stop_the_run) {
    write_file("busy.vbs", "Function Main()\nIf DTSSource(1) = \"a\" Then MsgBox 1\nIf DTSSource(1) = \"b\" Then Err.Raise 5\n"
                           "Do While DTSSource(1) = \"c\"\nLoop\nMain = 1\nEnd Function");
    for (const string sink : {"task", "log", "failed", "progress", "tick"}) {
        Job job("max_errors = 9\ntransform = [{ plugin = 'busy.vbs', columns = ['word'] }]");
        job.on_event = [&](const string &event) { return event.find(sink) == 0 ? DTSPUMP_STOP : DTSPUMP_OK; };
        FAILS(job.words({"a", "b", sink == "tick" ? "c" : "d"}).collect().listen().run(), CANCELLED, "");
    }
}
