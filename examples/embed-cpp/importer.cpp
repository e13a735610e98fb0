#include "importer.h"

#include <dtspump_host.h>

#include <exception>
#include <memory>

namespace {

template <class T> using Owned = std::unique_ptr<T, void (*)(T *)>;

struct Run {
    const Importer &importer;
    const std::vector<Contact> &input;
    size_t next = 0;
    Imported output = {};
    std::exception_ptr exception = nullptr;
};

// No exception may pass through the library, so one stops the run and is thrown again after it.
template <class Body> int guarded(void *context, Body body) noexcept {
    Run &run = *static_cast<Run *>(context);
    try {
        return body(run);
    } catch (...) {
        run.exception = std::current_exception();
        return DTSPUMP_STOP;
    }
}

dtspump_value text(const std::string &string) { return dtspump_text_n(string.data(), string.size()); }

int read_row(void *context, dtspump_call *, dtspump_value *row) noexcept {
    Run &run = *static_cast<Run *>(context);
    if (run.next == run.input.size()) return DTSPUMP_END;
    const Contact &contact = run.input[run.next++];
    row[0] = dtspump_int(contact.id);
    row[1] = text(contact.name);
    if (contact.phone) row[2] = text(*contact.phone);
    return DTSPUMP_OK;
}

int write_row(void *context, dtspump_call *, const dtspump_value *row, size_t) {
    return guarded(context, [&](Run &run) {
        Contact contact{row[0].integer, {row[1].data, row[1].length}, std::nullopt};
        if (row[2].kind == DTSPUMP_TEXT) contact.phone.emplace(row[2].data, row[2].length);
        run.output.contacts.push_back(std::move(contact));
        return DTSPUMP_OK;
    });
}

int row_failed(void *context, const dtspump_row_error *error) {
    return guarded(context, [&](Run &run) {
        run.output.problems.push_back({error->row, error->message});
        return DTSPUMP_OK;
    });
}

int progress(void *context, const dtspump_progress *progress) {
    return guarded(context, [&](Run &run) {
        const auto &hear = run.importer.on_progress;
        return !hear || hear(progress->rows_read) ? DTSPUMP_OK : DTSPUMP_STOP;
    });
}

Owned<dtspump_package> make_package(const std::string &plugin) {
    Owned<dtspump_keys> keys(dtspump_keys_new(), dtspump_keys_free);
    dtspump_keys *task = dtspump_keys_append_table(keys.get(), "task");
    dtspump_keys_set(dtspump_keys_table(task, "source"), "stream", dtspump_text("in"));
    dtspump_keys_set(dtspump_keys_table(task, "destination"), "stream", dtspump_text("out"));
    dtspump_keys_set(task, "max_errors", dtspump_int(1000));
    dtspump_keys *transform = dtspump_keys_append_table(task, "transform");
    dtspump_keys_set(transform, "plugin", text(plugin));
    dtspump_keys_append(transform, "columns", dtspump_text("phone"));
    return {dtspump_package_build(keys.get(), nullptr), dtspump_package_free};
}

} // namespace

Imported Importer::run(const std::vector<Contact> &contacts) const {
    Run run{*this, contacts};
    Owned<dtspump_job> job(dtspump_job_new(make_package(plugin).get()), dtspump_job_free);
    if (isolate) dtspump_job_isolate(job.get(), nullptr, 60);

    const dtspump_column columns[] = {{"id", "int64 not null"}, {"name", "text not null"}, {"phone", "text"}};
    dtspump_row_source source{};
    source.size = sizeof source;
    source.context = &run;
    source.columns = columns;
    source.column_count = 3;
    source.read = read_row;
    dtspump_job_row_source(job.get(), "in", &source);

    dtspump_row_destination destination{};
    destination.size = sizeof destination;
    destination.context = &run;
    destination.write = write_row;
    dtspump_job_row_destination(job.get(), "out", &destination);

    dtspump_sinks sinks{};
    sinks.size = sizeof sinks;
    sinks.context = &run;
    sinks.row_failed = row_failed;
    sinks.progress = progress;
    dtspump_job_sinks(job.get(), &sinks);

    const dtspump_report *report = dtspump_job_run(job.get());
    if (run.exception) std::rethrow_exception(run.exception);
    if (report->error) run.output.failure = report->error->message;
    return std::move(run.output);
}
