#include "support.h"

#include <fstream>
#include <sstream>

std::map<string, void (*)()> &cases() {
    static std::map<string, void (*)()> all;
    return all;
}

// Runs the case that is named, or lists them.
int main(int argc, char **argv) {
    if (argc == 2) return cases().at(argv[1])(), 0;
    for (const auto &[name, body] : cases()) puts(name.c_str());
}

void check(bool holds, const string &what, const char *file, int line) {
    if (holds) return;
    fprintf(stderr, "%s:%d: %s\n", file, line, what.c_str());
    _Exit(1);
}

void check_text(const string &found, const string &expected, bool is_whole, const char *file, int line) {
    check(is_whole ? found == expected : found.find(expected) != string::npos, found, file, line);
}

const dtspump_report *check_error(const dtspump_report *report, int code, const char *part, const char *file, int line) {
    const int found = report->error ? report->error->code : 0;
    const string message = report->error ? report->error->message : "";
    check(found == code && message.find(part) != string::npos, std::to_string(found) + " " + message, file, line);
    return report;
}

void write_file(const string &name, const string &text) { std::ofstream(name) << text; }

string read_file(const string &name) {
    std::ostringstream text;
    text << std::ifstream(name).rdbuf();
    return text.str();
}

string join(const Strings &parts, const char *between) {
    string whole;
    for (size_t i = 0; i < parts.size(); i++) whole += (i ? between : "") + parts[i];
    return whole;
}

string show(dtspump_value value) {
    switch (value.kind) {
    case DTSPUMP_NULL: return "NULL";
    case DTSPUMP_BOOL: return "b" + std::to_string(value.integer);
    case DTSPUMP_INT: return "i" + std::to_string(value.integer);
    case DTSPUMP_FLOAT: return "f" + std::to_string(value.real);
    case DTSPUMP_BYTES: return "y" + string(value.data, value.length);
    default: return string(value.data, value.length);
    }
}

static Job &self(void *context) { return *static_cast<Job *>(context); }

static string whole(const string &keys) {
    const bool is_whole = keys.find("[[task]]") != string::npos;
    return is_whole ? keys : "[[task]]\nsource.stream = 'in'\ndestination.stream = 'out'\n" + keys;
}

Job::Job(const string &keys) : Job(dtspump_package_parse(whole(keys).c_str(), nullptr)) {}

Job::Job(dtspump_package *package) : job(dtspump_job_new(package)) { dtspump_package_free(package); }

Job &Job::source(std::vector<dtspump_column> columns, decltype(on_read) read) {
    on_read = read;
    dtspump_row_source source{sizeof source, this, columns.data(), columns.size(), nullptr};
    source.read = [](void *job, dtspump_call *call, dtspump_value *row) {
        return self(job).on_read(call, row, self(job).rows_read++);
    };
    dtspump_job_row_source(job, "in", &source);
    return *this;
}

Job &Job::words(Strings words) {
    return source({{"word", nullptr}}, [words](dtspump_call *, dtspump_value *row, size_t index) {
        if (index == words.size()) return DTSPUMP_END;
        row[0] = dtspump_text(words[index].c_str());
        return DTSPUMP_OK;
    });
}

dtspump_row_destination Job::collector(bool may_refuse) {
    dtspump_row_destination out{sizeof out, this, nullptr, nullptr, nullptr, may_refuse};
    out.prepare = [](void *job, dtspump_call *, const dtspump_column *columns, size_t count) -> int {
        for (size_t i = 0; i < count; i++) self(job).columns.push_back(string(columns[i].name) + " " + columns[i].type);
        return DTSPUMP_OK;
    };
    out.write = [](void *job, dtspump_call *call, const dtspump_value *row, size_t count) {
        const int answer = self(job).on_write ? self(job).on_write(call, row) : DTSPUMP_OK;
        Strings cells;
        for (size_t i = 0; i < count; i++) cells.push_back(show(row[i]));
        if (answer == DTSPUMP_OK) self(job).rows.push_back(join(cells, "|"));
        return answer;
    };
    out.finish = [](void *job, dtspump_call *) -> int { return self(job).events.push_back("finish"), DTSPUMP_OK; };
    return out;
}

Job &Job::collect(bool may_refuse) {
    const dtspump_row_destination out = collector(may_refuse);
    dtspump_job_row_destination(job, "out", &out);
    return *this;
}

static int hear(void *job, const string &event, bool is_kept = true) {
    if (is_kept) self(job).events.push_back(event);
    return self(job).on_event ? self(job).on_event(event) : DTSPUMP_OK;
}

Job &Job::listen() {
    dtspump_sinks sinks{};
    sinks.size = sizeof sinks;
    sinks.context = this;
    sinks.task_started = [](void *job, const char *name) { return hear(job, string("task ") + name); };
    sinks.notice = [](void *job, const char *text) { return hear(job, string("notice ") + text); };
    sinks.log = [](void *job, const dtspump_log_line *line) {
        return hear(job, join({"log", std::to_string(line->level), line->transform, std::to_string(line->row), line->text}, " "));
    };
    sinks.row_failed = [](void *job, const dtspump_row_error *error) {
        Strings parts{"failed", std::to_string(error->side), std::to_string(error->row)};
        for (const char *part : {error->transform, error->column, error->value, error->record})
            if (part) parts.push_back(part);
        for (size_t i = 0; i < error->field_count; i++)
            parts.push_back(string(error->fields[i].name) + "=" + (error->fields[i].text ? error->fields[i].text : "NULL"));
        return hear(job, join(parts, " ") + ": " + error->message);
    };
    sinks.progress = [](void *job, const dtspump_progress *at) {
        return hear(job, "progress " + std::to_string(at->rows_read) + " " + std::to_string(at->bytes_total), false);
    };
    sinks.tick = [](void *job) { return hear(job, "tick", false); };
    dtspump_job_sinks(job, &sinks);
    return *this;
}
