/* front PACKAGE ROWS: runs a package. Its streams, if ROWS is not 0, go row by row. */
#include <stdio.h>
#include <stdlib.h>

#include <dtspump_host.h>

static const char *const CITIES[] = {"Lisbon", "Port Elizabeth", "Tromsø", "Lima"};

static int give(void *left, dtspump_call *call, dtspump_value *row) {
    int64_t id = --*(int64_t *)left;
    (void)call;
    if (id < 0) return DTSPUMP_END;
    row[0] = dtspump_int(id);
    row[1] = dtspump_text(CITIES[id % 4]);
    return DTSPUMP_OK;
}

static int take(void *taken, dtspump_call *call, const dtspump_value *row, size_t count) {
    (void)call;
    *(int64_t *)taken += count == 2 && row[1].kind == DTSPUMP_TEXT;
    return DTSPUMP_OK;
}

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    int64_t rows = atoll(argv[2]), left = rows, taken = 0;
    dtspump_column columns[] = {{"id", "int64"}, {"text", "text"}};
    dtspump_row_source source = {sizeof source, &left, columns, 2, give};
    dtspump_row_destination destination = {sizeof destination, &taken, NULL, take, NULL, 0};
    dtspump_package *package = dtspump_package_load(argv[1]);
    dtspump_job *job = dtspump_job_new(package);
    if (rows) {
        dtspump_job_row_source(job, "in", &source);
        dtspump_job_row_destination(job, "out", &destination);
    }
    const dtspump_error *error = dtspump_job_run(job)->error;
    if (error) fprintf(stderr, "%s\n", error->message);
    int failed = error || taken != rows;
    dtspump_job_free(job);
    dtspump_package_free(package);
    return failed;
}
