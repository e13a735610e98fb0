/*
 * dtspump_host.h: the dtspump host as a library, for C99 and C++.
 *
 * Licensed under MIT OR Apache-2.0.
 *
 *     dtspump_package *package = dtspump_package_load("nightly.toml");
 *     dtspump_job *job = dtspump_job_new(package);
 *     const dtspump_report *report = dtspump_job_run(job);
 *     if (report->error) fprintf(stderr, "%s\n", report->error->message);
 *     dtspump_job_free(job);
 *     dtspump_package_free(package);
 *
 * These rules hold wherever a function says nothing else.
 *
 * Mistakes   No function gives a null handle or report. A package, a job or a set of keys remembers the
 *            first mistake that was made with it, a null argument included, and the run reports that.
 * Pointers   What you pass in is copied before the call returns, except each `context`, which must last
 *            until the job has ended or is freed. What a callback is given lasts until it returns. What a
 *            function returns lasts until its handle is freed. Freeing null does nothing.
 * Text       It is UTF-8. A `const char *` ends in a NUL, except in a dtspump_value, which has a length.
 * Threads    Jobs share nothing, and any number may run at once. Use a job from one thread at a time; only
 *            dtspump_job_cancel may be called beside the rest. A package never changes, so threads may share
 *            it. Sinks, sources and destinations are called on the thread that runs the job or pulls its
 *            rows. Transforms and objects are called on the job's own threads.
 * Callbacks  Let no exception or longjmp out of one. Of its own job's functions it may call only
 *            dtspump_job_cancel.
 * Versions   A struct that you fill starts with `size`: zero the struct, then set that to its sizeof. Such
 *            structs, and those that the library gives you one pointer at a time, may gain members at the
 *            end. Those that lie in arrays never change. Lists of constants may grow.
 * Manners    The library prints nothing, installs no signal handler, raises no SIGPIPE, never exits, and
 *            leaves the current folder, the environment and the locale alone. A run's threads are joined
 *            before it ends, except one that is still inside an ODBC driver's login when the run is
 *            cancelled. As in any Rust program, running out of memory aborts.
 */
#ifndef DTSPUMP_HOST_H
#define DTSPUMP_HOST_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
#define DTSPUMP_EXTERN extern "C"
extern "C" {
#else
#define DTSPUMP_EXTERN extern
#endif

typedef struct dtspump_package dtspump_package;
typedef struct dtspump_keys dtspump_keys;
typedef struct dtspump_job dtspump_job;
typedef struct dtspump_call dtspump_call;

/* From dtspump.h, and from Arrow's C data interface. Include those only if you use them. */
struct DTSPluginInfo;
struct IDispatch;
struct ArrowSchema;
struct ArrowArrayStream;

/* The library's version, such as "0.1.0". */
const char *dtspump_version(void);

/* ==== Values =================================================================================== */

enum { DTSPUMP_NULL, DTSPUMP_BOOL, DTSPUMP_INT, DTSPUMP_FLOAT, DTSPUMP_TEXT, DTSPUMP_BYTES };

/*
 * Decimals, dates, times and UUIDs travel as their exact text: 12.50, 2031-03-09 08:15:00. So does a
 * uint64 past INT64_MAX. A value owns nothing.
 */
typedef struct dtspump_value {
    int kind;
    int64_t integer;  /* DTSPUMP_INT, and DTSPUMP_BOOL as 0 or 1 */
    double real;      /* DTSPUMP_FLOAT */
    const char *data; /* DTSPUMP_TEXT and DTSPUMP_BYTES. No NUL follows it. */
    size_t length;
} dtspump_value;

static inline dtspump_value dtspump_null(void) {
    dtspump_value value = {DTSPUMP_NULL, 0, 0, NULL, 0};
    return value;
}
static inline dtspump_value dtspump_bool(int flag) {
    dtspump_value value = {DTSPUMP_BOOL, flag != 0, 0, NULL, 0};
    return value;
}
static inline dtspump_value dtspump_int(int64_t integer) {
    dtspump_value value = {DTSPUMP_INT, integer, 0, NULL, 0};
    return value;
}
static inline dtspump_value dtspump_float(double real) {
    dtspump_value value = {DTSPUMP_FLOAT, 0, real, NULL, 0};
    return value;
}
static inline dtspump_value dtspump_text_n(const char *data, size_t length) {
    dtspump_value value = {DTSPUMP_TEXT, 0, 0, data, length};
    return value;
}
/* A null pointer gives NULL. */
static inline dtspump_value dtspump_text(const char *text) {
    return text ? dtspump_text_n(text, strlen(text)) : dtspump_null();
}
static inline dtspump_value dtspump_bytes(const char *data, size_t length) {
    dtspump_value value = {DTSPUMP_BYTES, 0, 0, data, length};
    return value;
}

/* `type` is written as in a package: "int64 not null", "decimal(9,2)". Null means "text". */
typedef struct dtspump_column {
    const char *name;
    const char *type;
} dtspump_column;

/* A value by name, as text. NULL is a null pointer. */
typedef struct dtspump_field {
    const char *name;
    const char *text;
} dtspump_field;

/* ==== What a callback returns ================================================================== */

enum {
    DTSPUMP_OK,
    DTSPUMP_STOP,   /* cancels the run: nothing more is committed */
    DTSPUMP_FAIL,   /* see dtspump_fail */
    DTSPUMP_REFUSE, /* see dtspump_refuse */
    DTSPUMP_END,    /* a source has no more rows */
    DTSPUMP_WAIT    /* a source has no row yet */
};

/* Each keeps a copy of its argument, and gives the callback its answer: return dtspump_fail(call, why). */

/* A source or a destination fails its task. An object's function raises an error in its caller. */
int dtspump_fail(dtspump_call *call, const char *message);
/* A destination fails the one row, which counts against max_errors. */
int dtspump_refuse(dtspump_call *call, const char *message);
/* An object's function gives its result. With a plain DTSPUMP_OK, that is Empty. */
int dtspump_return(dtspump_call *call, dtspump_value value);

/* ==== Errors and reports ======================================================================= */

enum {
    DTSPUMP_ERROR_PACKAGE = 1, /* the package or a call is wrong, or does not fit the data */
    DTSPUMP_ERROR_PLUGIN,      /* a plugin did not load or start, or refused its columns */
    DTSPUMP_ERROR_FILE,
    DTSPUMP_ERROR_DATABASE,
    DTSPUMP_ERROR_STREAM,          /* your source or destination failed, or gave invalid data */
    DTSPUMP_ERROR_TRANSFORM,       /* a transform failed as a whole, or broke the contract */
    DTSPUMP_ERROR_ABORTED,         /* a transform returned AbortPump */
    DTSPUMP_ERROR_TOO_MANY_ERRORS, /* more rows failed than max_errors allows */
    DTSPUMP_ERROR_CANCELLED,
    DTSPUMP_ERROR_CRASHED,    /* an isolated run crashed or exited */
    DTSPUMP_ERROR_TIME_LIMIT, /* an isolated run took too long */
    DTSPUMP_ERROR_INTERNAL    /* a fault in dtspump */
};

/* What stopped a run. A part that is not known is null or 0. */
typedef struct dtspump_error {
    int code;
    const char *message; /* the whole story, for people; never null */
    const char *task;
    uint64_t row; /* the source row, from 1 */
    const char *column;
    const char *plugin;
    uint64_t rows_committed; /* the task's destination rows that stay */
} dtspump_error;

/* Each source row that is read is written, skipped or failed. */
typedef struct dtspump_task_report {
    const char *name;
    uint64_t rows_read;
    uint64_t rows_written; /* also those that a failure then undid */
    uint64_t rows_skipped;
    uint64_t rows_failed;
    uint64_t rows_committed; /* destination rows */
    double seconds;
    const dtspump_column *columns; /* the destination's, if the task came as far as planning them */
    size_t column_count;
} dtspump_task_report;

typedef struct dtspump_report {
    const dtspump_error *error; /* null if the work was done, even with failed rows within max_errors */
    const dtspump_task_report *const *tasks; /* those that were started, in order */
    size_t task_count;
    const dtspump_field *variables; /* as the run left them, less the secret ones */
    size_t variable_count;
    const char *json; /* the report as the command writes it */
} dtspump_report;

/* ==== Packages ================================================================================= */

/* Reads a package file. Its relative paths start at its own folder. */
dtspump_package *dtspump_package_load(const char *path);
/* Reads a package's text. Its relative paths start at `folder` or, if that is null, the current folder. */
dtspump_package *dtspump_package_parse(const char *toml, const char *folder);
/* Makes a package of the keys that a package file would have. `folder` is as above. */
dtspump_package *dtspump_package_build(const dtspump_keys *keys, const char *folder);
/* Why the package could not be made, or null. */
const dtspump_error *dtspump_package_error(const dtspump_package *package);
void dtspump_package_free(dtspump_package *package);

/*
 * A table of keys, for dtspump_package_build. Text stays text: nothing in it is parsed as TOML, and
 * ${NAME} is not filled in. Free only the table from dtspump_keys_new, which owns those inside it.
 */
dtspump_keys *dtspump_keys_new(void);
/* key = value. The value is a bool, an int, a float or text. */
void dtspump_keys_set(dtspump_keys *keys, const char *key, dtspump_value value);
/* key = [..., value] */
void dtspump_keys_append(dtspump_keys *keys, const char *key, dtspump_value value);
/* The table at `key`, which is made if it is not there: source, parameters, types. */
dtspump_keys *dtspump_keys_table(dtspump_keys *keys, const char *key);
/* A new table at the end of the list at `key`: task, transform. */
dtspump_keys *dtspump_keys_append_table(dtspump_keys *keys, const char *key);
void dtspump_keys_free(dtspump_keys *keys);

/* ==== Jobs ===================================================================================== */

/* One run or check of a package, which may be freed at once. Set the job up, then start it once. */
dtspump_job *dtspump_job_new(const dtspump_package *package);
/* If rows are still being pulled, it cancels the run and waits for its end. */
void dtspump_job_free(dtspump_job *job);

/* Runs the tasks in order, until one fails. A second call gives the same report. */
const dtspump_report *dtspump_job_run(dtspump_job *job);
/* Connects, loads plugins and plans the columns as a run would, and writes nothing. */
const dtspump_report *dtspump_job_check(dtspump_job *job);
/*
 * Stops the run and undoes its open batch. SQL and scripts are interrupted; a native plugin is waited for,
 * unless it is isolated. Any thread or signal handler may call it, from dtspump_job_new to dtspump_job_free.
 */
void dtspump_job_cancel(dtspump_job *job);

/*
 * Sets a variable. The value is first converted to `type`, such as "date", unless that is null. A variable
 * that the package declares keeps its declared type.
 */
void dtspump_job_variable(dtspump_job *job, const char *name, const char *type, dtspump_value value);
/* Runs only this task. */
void dtspump_job_task(dtspump_job *job, const char *name);
/* The most threads that work at once, from 1. The default is one for each core. */
void dtspump_job_threads(dtspump_job *job, size_t threads);
/* Whether a `plugin` may be a C or C++ file, which the system's compiler builds. Off by default. */
void dtspump_job_compile_plugins(dtspump_job *job, int allowed);
/* Whether it may be a name in DTSPUMP_PLUGIN_PATH or the user's plugin folder. Off by default. */
void dtspump_job_search_plugins(dtspump_job *job, int allowed);
/* What the command's --resume, --restart and --retry do. The last of them counts. */
void dtspump_job_resume(dtspump_job *job);
void dtspump_job_restart(dtspump_job *job);
void dtspump_job_retry(dtspump_job *job, const char *rejects_file);

/*
 * Does the work in a child process. A plugin that crashes, exits or hangs then gives an error that names it,
 * and your program lives on. Sinks and streams work as ever; linked classes and objects are refused. What a
 * plugin prints is thrown away.
 *
 * `program` is the dtspump command, of this library's version. If it is null, that is ../bin/dtspump from the
 * folder of the library (or, linked statically, of your program) if that is there, or else dtspump on the PATH.
 * The child is killed once it has been waited for `seconds`, in all. 0 is no limit.
 */
void dtspump_job_isolate(dtspump_job *job, const char *program, double seconds);

/* ==== Sinks ==================================================================================== */

enum { DTSPUMP_SIDE_SOURCE, DTSPUMP_SIDE_TRANSFORM, DTSPUMP_SIDE_DESTINATION };
enum { DTSPUMP_LOG_DEBUG, DTSPUMP_LOG_INFO, DTSPUMP_LOG_WARNING, DTSPUMP_LOG_ERROR };

/* Why one row failed. A part that is not known is null or 0. */
typedef struct dtspump_row_error {
    int side;
    const char *message; /* the cause; never null */
    uint64_t row;        /* the source row, from 1 */
    uint64_t line;       /* where it starts in a text file */
    const char *transform;
    const char *column;
    const char *value;           /* the value at fault, or its first 200 characters */
    const dtspump_field *fields; /* the source row. A NUL in its text is shown as U+FFFD. */
    size_t field_count;
    const char *record; /* in place of `fields`, a record that could not be split into them */
} dtspump_row_error;

typedef struct dtspump_log_line {
    int level;
    const char *text;
    const char *transform;
    uint64_t row; /* the source row in hand, or 0 */
} dtspump_log_line;

typedef struct dtspump_progress {
    uint64_t rows_read;
    uint64_t bytes_read;
    uint64_t bytes_total; /* 0 unless the source is a file */
} dtspump_progress;

/*
 * Calls come in source order, before a file or a table commits the rows that they are about. A stream may
 * already have been given the rows around them. Any sink may be null. Each returns DTSPUMP_OK, or
 * DTSPUMP_STOP, after which none is called again.
 */
typedef struct dtspump_sinks {
    size_t size;
    void *context;
    int (*task_started)(void *context, const char *name);
    /* The pump made a choice that the user may not expect. */
    int (*notice)(void *context, const char *text);
    /* A transform or script wrote to the log, answered with an Info status, or recovered a row. */
    int (*log)(void *context, const dtspump_log_line *line);
    int (*row_failed)(void *context, const dtspump_row_error *error);
    /* For the first and the last rows, and up to 50 times a second between them. */
    int (*progress)(void *context, const dtspump_progress *progress);
    /* About 20 times a second, also while no row moves. */
    int (*tick)(void *context);
} dtspump_sinks;

void dtspump_job_sinks(dtspump_job *job, const dtspump_sinks *sinks);

/* ==== Your rows, one at a time ================================================================= */

/*
 * The rows of source = { stream = "name" }. They are read some thousands ahead of the destination.
 *
 * Each value is converted to its column's type, with times to the microsecond and a timestamptz in UTC. One
 * that does not fit, or text that is not UTF-8, fails the task. To have a doubtful value fail just its row,
 * make its column text here and give it a type at the destination.
 */
typedef struct dtspump_row_source {
    size_t size;
    void *context;
    const dtspump_column *columns;
    size_t column_count;
    /*
     * Fills in `row`, whose values start as NULL, and returns DTSPUMP_OK. What they point at must last until
     * the next call. Or it returns DTSPUMP_END. Nothing is written while it blocks, so a slow source should
     * return DTSPUMP_WAIT after a short wait: the rows so far go ahead, and it is called again.
     */
    int (*read)(void *context, dtspump_call *call, dtspump_value *row);
} dtspump_row_source;

/* Takes rows in source order. Those that it has taken count as committed. Only `write` is needed. */
typedef struct dtspump_row_destination {
    size_t size;
    void *context;
    /* Learns the columns, before any row. A check calls this and nothing else. */
    int (*prepare)(void *context, dtspump_call *call, const dtspump_column *columns, size_t count);
    int (*write)(void *context, dtspump_call *call, const dtspump_value *row, size_t count);
    /* The task has written its last row. One that fails does not get here. */
    int (*finish)(void *context, dtspump_call *call);
    /*
     * Whether `write` may use dtspump_refuse. If a source row makes several rows, and one is refused after
     * another was taken, the task fails.
     */
    int may_refuse;
} dtspump_row_destination;

void dtspump_job_row_source(dtspump_job *job, const char *name, const dtspump_row_source *source);
/* Takes the rows of destination = { stream = "name" }. */
void dtspump_job_row_destination(dtspump_job *job, const char *name, const dtspump_row_destination *destination);
/*
 * Takes the failed rows of the source stream `source`, of either kind. They come as they went in, followed by
 * dtspump_row, dtspump_side, dtspump_transform, dtspump_column and dtspump_message. It cannot refuse one.
 * An Arrow value that is none of its type comes as it is stored: text that is not UTF-8 as bytes, and a date
 * or a time that is out of range as an integer.
 */
void dtspump_job_row_rejects(dtspump_job *job, const char *source, const dtspump_row_destination *destination);

/* ==== Your rows, as Arrow ====================================================================== */

/*
 * The rows of source = { stream = "name" }. The job takes the stream over, whatever happens, and marks your
 * struct released. Any thread may be the one to release a batch.
 *
 * Offsets and dictionary keys are checked in each column whose values are read, and a fault fails the task.
 * Text that is not UTF-8 fails its row, if a transform or a conversion reads it. A column that only passes
 * through to dtspump_job_pull keeps its type, and its buffers go unread unless rows around it are dropped.
 * No check can tell whether a buffer is as long as its array says.
 */
void dtspump_job_arrow_source(dtspump_job *job, const char *name, struct ArrowArrayStream *stream);
/*
 * Starts the job, and fills `out` with the rows of destination = { stream = "name" }. The run moves only as
 * they are pulled, and if it fails, so does the stream. Release the stream, before or after the job is freed;
 * before its end, that cancels the run. Batches may outlive both.
 */
void dtspump_job_pull(dtspump_job *job, const char *name, struct ArrowArrayStream *out);
/* The report of a job whose rows were pulled. If the stream has not reached its end, the run is cancelled. */
const dtspump_report *dtspump_job_finish(dtspump_job *job);
/*
 * As dtspump_job_row_rejects, but the rows are kept in memory. Call it before the job starts, read `out` after
 * the job has ended, and release it at any time.
 */
void dtspump_job_arrow_rejects(dtspump_job *job, const char *source, struct ArrowArrayStream *out);
/*
 * As dtspump_job_check, and fills `out` with the schema that dtspump_job_pull would give, for you to release.
 * If the report has an error, `out` is marked released.
 */
const dtspump_report *dtspump_job_check_arrow(dtspump_job *job, const char *name, struct ArrowSchema *out);

/* ==== Your code ================================================================================ */

/*
 * Lets the package name the classes of a plugin that is linked into the program, as plugin = "class". They
 * come before stock transforms. `plugin` is not copied, and must last as long as the process.
 *
 * To link several, give each one's entry point its own name as you compile it:
 *
 *     cc -c -DDTSGetPluginInfo=phone_plugin phone.c
 *
 *     DTSPUMP_DECLARE_PLUGIN(phone_plugin);
 *     dtspump_job_link(job, phone_plugin());
 */
void dtspump_job_link(dtspump_job *job, const struct DTSPluginInfo *plugin);
#define DTSPUMP_DECLARE_PLUGIN(name) DTSPUMP_EXTERN const struct DTSPluginInfo *name(void)

typedef struct dtspump_function {
    const char *name; /* found in any letter case */
    size_t fewest;    /* arguments */
    size_t most;
    int (*call)(void *context, dtspump_call *call, const dtspump_value *arguments, size_t count);
} dtspump_function;

/*
 * Hands each transform an IDispatch with these functions as its members, through AddVariable. The first is
 * also its default member. Scripts see a global: Rates.Convert(DTSSource("price"), "EUR"). A name is a letter,
 * then letters, digits and underscores, and an object's must not start with DTS.
 *
 * A script that uses such an object gets its rows in order on one thread, unless the package says
 * parallel = true. A native transform that calls itself row-independent may call from several at once.
 */
void dtspump_job_functions(dtspump_job *job, const char *name, const dtspump_function *functions, size_t count,
                           void *context);
/*
 * The same, for an IDispatch of your own. `make` is called for each instance of a transform, on the thread that
 * will use the object, and hands over one reference. If it gives null, the object has no members.
 */
void dtspump_job_object(dtspump_job *job, const char *name, struct IDispatch *(*make)(void *context),
                        void *context);

#ifdef __cplusplus
}
#endif

#endif /* DTSPUMP_HOST_H */
