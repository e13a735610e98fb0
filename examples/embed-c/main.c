/* Prices the orders in a CSV file with a user's script, which may ask the program for exchange rates.
 *
 *     make && ./orders orders.csv price.vbs
 */
#include <dtspump_host.h>
#include <stdio.h>

static int is(dtspump_value value, const char *text) {
    return value.kind == DTSPUMP_TEXT && value.length == strlen(text) && !memcmp(value.data, text, value.length);
}

static int rate(void *context, dtspump_call *call, const dtspump_value *arguments, size_t count) {
    (void)context, (void)count;
    if (is(arguments[0], "EUR")) return dtspump_return(call, dtspump_float(1.25));
    if (is(arguments[0], "USD")) return dtspump_return(call, dtspump_float(1));
    return dtspump_fail(call, "there is no rate for that currency");
}

static int book(void *context, dtspump_call *call, const dtspump_value *row, size_t count) {
    double *total = context;
    (void)count;
    if (row[1].real > 1000) return dtspump_refuse(call, "it is over the credit limit");
    printf("%.*s: %.2f\n", (int)row[0].length, row[0].data, row[1].real);
    *total += row[1].real;
    return DTSPUMP_OK;
}

static int complain(void *context, const dtspump_row_error *error) {
    (void)context;
    printf("line %llu: %s\n", (unsigned long long)error->line, error->message);
    return DTSPUMP_OK;
}

static dtspump_package *make_package(const char *file, const char *script) {
    dtspump_keys *keys = dtspump_keys_new(), *task = dtspump_keys_append_table(keys, "task");
    dtspump_keys *destination = dtspump_keys_table(task, "destination");
    dtspump_keys_set(dtspump_keys_table(task, "source"), "file", dtspump_text(file));
    dtspump_keys_set(dtspump_keys_append_table(task, "transform"), "plugin", dtspump_text(script));
    dtspump_keys_set(destination, "stream", dtspump_text("ledger"));
    dtspump_keys_append(destination, "columns", dtspump_text("item"));
    dtspump_keys_append(destination, "columns", dtspump_text("dollars"));
    dtspump_keys_set(dtspump_keys_table(destination, "types"), "dollars", dtspump_text("float64 not null"));
    dtspump_keys_set(task, "max_errors", dtspump_int(10));
    dtspump_package *package = dtspump_package_build(keys, NULL);
    dtspump_keys_free(keys);
    return package;
}

int main(int argc, char **argv) {
    if (argc != 3) return fprintf(stderr, "usage: %s ORDERS SCRIPT\n", argv[0]), 2;
    double total = 0;
    const dtspump_function rates[] = {{"Of", 1, 1, rate}};
    const dtspump_sinks sinks = {.size = sizeof sinks, .row_failed = complain};
    const dtspump_row_destination ledger = {.size = sizeof ledger, .context = &total, .write = book, .may_refuse = 1};

    dtspump_package *package = make_package(argv[1], argv[2]);
    dtspump_job *job = dtspump_job_new(package);
    dtspump_job_functions(job, "Rates", rates, 1, NULL);
    dtspump_job_sinks(job, &sinks);
    dtspump_job_row_destination(job, "ledger", &ledger);

    const dtspump_error *error = dtspump_job_run(job)->error;
    int status = error ? 1 : 0;
    if (error) fprintf(stderr, "%s\n", error->message);
    else printf("total: %.2f\n", total);
    dtspump_job_free(job);
    dtspump_package_free(package);
    return status;
}
