/*
 * Copies one text column, and ends the process as the environment says:
 *
 *   CRASH     how: segv, stack, abort, divide, exit, _exit, thread, pointer, hang; or print or fork, which are harmless
 *   CRASH_IN  the method; by default Execute
 *   CRASH_AT  in Execute and OnRowComplete, the value at which to do it
 *   MARK      a file to make just before it hangs
 *   HELPER    a file, which a process that the first Execute starts keeps locked for two minutes
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include "dtspump.h"

#define CELL(type, column, part) ((type *)((column)->pvData + (column)->pDBBinding->part))

typedef IDTSDataPumpTransform Self;
typedef DTSTransformColumnInfo Row;

static int Is(const char *variable, const char *fallback, const char *value) {
    const char *found = getenv(variable);
    return strcmp(found ? found : fallback, value) == 0;
}

static volatile int zero, seven = 7;

static int Recurse(volatile char *outer) {
    volatile char frame[256];
    frame[0] = outer ? outer[0] : 1;
    return zero ? 0 : Recurse(frame) + frame[0];
}

static void *Overflow(void *unused) {
    zero = Recurse(NULL);
    return unused;
}

static void Crash(const char *method, const Row *source) {
    pthread_t thread;
    if (!Is("CRASH_IN", "Execute", method)) return;
    if (source && !Is("CRASH_AT", "", *CELL(const char *, source->rgColumnData, obValue))) return;
    if (Is("CRASH", "", "segv")) *(volatile int *)(size_t)zero = 1;
    if (Is("CRASH", "", "stack")) Overflow(NULL);
    if (Is("CRASH", "", "abort")) abort();
    if (getenv("MARK")) close(creat(getenv("MARK"), 0600));
    while (Is("CRASH", "", "hang")) pause();
    if (Is("CRASH", "", "divide")) zero = seven / zero;
    if (Is("CRASH", "", "exit")) exit(0);
    if (Is("CRASH", "", "_exit")) _exit(3);
    if (Is("CRASH", "", "thread") && !pthread_create(&thread, NULL, Overflow, NULL)) pthread_join(thread, NULL);
    if (Is("CRASH", "", "print")) puts("chatter"), fflush(stdout), puts("buffered");
    if (Is("CRASH", "", "fork")) fork() ? (void)wait(NULL) : exit(0);
}

static void StartHelper(void) {
    const char *file = getenv("HELPER");
    if (file && !flock(open(file, O_CREAT | O_EXCL | O_RDWR, 0600), LOCK_EX) && !fork()) sleep(120), _exit(0);
}

__attribute__((constructor)) static void Load(void) { Crash("load", NULL); }
__attribute__((destructor)) static void Unload(void) { Crash("unload", NULL); }

static ULONG AddRef(Self *self) { return 2; }

static ULONG Release(Self *self) { return Crash("Release", NULL), 1; }

static HRESULT QueryInterface(Self *self, REFIID id, void **face) {
    *face = IsEqualIID(id, &IID_IUnknown) || IsEqualIID(id, &IID_IDTSDataPumpTransform) ? self : NULL;
    return *face ? S_OK : E_NOINTERFACE;
}

static HRESULT Initialize(Self *self, LPCOLESTR name, VARIANT parameters, LPBYTE *state) {
    return Crash("Initialize", NULL), S_OK;
}

static HRESULT AddVariable(Self *self, LPBYTE state, LPCOLESTR name, BOOL global, VARIANT value) { return S_OK; }

static HRESULT ValidateSchema(Self *self, LPBYTE state, const Row *source, const Row *destination,
                              IDTSDataConvert *convert, DTSTransformFlags flags) {
    return Crash("ValidateSchema", NULL), S_OK;
}

static HRESULT Execute(Self *self, LPBYTE state, const Row *source, Row *destination, IDTSDataConvert *convert,
                       DTSTransformStatus *status) {
    const DTSColumnData *from = source->rgColumnData, *to = destination->rgColumnData;
    StartHelper();
    Crash("Execute", source);
    strcpy(CELL(char, to, obValue), *CELL(const char *, from, obValue));
    *CELL(ULONG, to, obLength) = *CELL(ULONG, from, obLength);
    *CELL(DBSTATUS, to, obStatus) = DBSTATUS_S_OK;
    if (Is("CRASH", "", "pointer") && Is("CRASH_AT", "", CELL(char, to, obValue))) {
        ((DBBINDING *)to->pDBBinding)->wType |= DBTYPE_BYREF;
        *CELL(size_t, to, obValue) = 16;
    }
    return S_OK;
}

static HRESULT OnRowComplete(Self *self, LPBYTE state, Row *source, Row *destination, IDTSDataConvert *convert,
                             DTSTransformStatus status, HRESULT insert) {
    return Crash("OnRowComplete", source), S_OK;
}

static HRESULT OnTransformComplete(Self *self, LPBYTE state, Row *source, Row *destination,
                                   IDTSDataConvert *convert) {
    return Crash("OnTransformComplete", NULL), S_OK;
}

static const IDTSDataPumpTransformVtbl vtable = {
    QueryInterface, AddRef, Release, Initialize, ValidateSchema,
    AddVariable, Execute, OnRowComplete, OnTransformComplete,
};

static HRESULT Create(Self **transform) {
    static Self only = {&vtable};
    *transform = &only;
    return S_OK;
}

static const DTSPluginClass classes[] = {{"crash", "Ends the process", DTSClassFlag_RowIndependent, Create}};
DTS_PLUGIN(classes)
