/*
 * A transform that does as it is told, and writes each call that it gets to a file.
 *
 * Its parameter is a text of settings, with numbers in hex: "phases=ff pre=1 trace=calls". The last source
 * column lists the status of each pass over the row, such as "5 5 1"; a status that starts with 8000 is
 * returned as an HRESULT. It adds the first source column to what its first destination cell holds.
 */
#include <stdarg.h>
#include <stdio.h>

#include "dtspump.h"

#define CELL(type, column, offset) (*(type *)((column)->pvData + (column)->pDBBinding->offset))

typedef IDTSDataPumpTransform2 Self;
typedef DTSTransformColumnInfo Row;
typedef struct {
    Self base;
    ULONG references;
    int has_phases;
    unsigned pass;
    char name[64], settings[256];
    IDTSErrorRecords *records;
    const void *thread;
} Probe;

static _Thread_local char this_thread;

static void Narrow(char *to, size_t room, LPCOLESTR from) {
    while (*from && --room) *to++ = (char)*from++;
    *to = 0;
}

static const char *Find(Self *self, const char *key) {
    const char *found = strstr(((Probe *)self)->settings, key);
    return found ? found + strlen(key) : NULL;
}

static ULONG Setting(Self *self, const char *key, ULONG otherwise) {
    return Find(self, key) ? (ULONG)strtoul(Find(self, key), NULL, 16) : otherwise;
}

static void Trace(Self *self, const char *format, ...) {
    if (((Probe *)self)->thread != &this_thread) abort();
    if (!Find(self, "trace=")) return;
    char path[64];
    sscanf(Find(self, "trace="), "%63s", path);
    FILE *file = fopen(path, "a");
    va_list arguments;
    va_start(arguments, format);
    fprintf(file, "%s ", ((Probe *)self)->name);
    vfprintf(file, format, arguments);
    fputc('\n', file);
    va_end(arguments);
    fclose(file);
}

static void AddRecord(Self *self, const char *text) {
    IDTSErrorRecords *records = ((Probe *)self)->records;
    BSTR description = DTSAllocStringUtf8(text);
    records->lpVtbl->Add(records, 0, 0, description, NULL, NULL, 0);
    SysFreeString(description);
}

static void Append(Row *destination, const char *text) {
    if (destination->cColumns == 0) return;
    const DTSColumnData *to = destination->rgColumnData;
    ULONG length = CELL(DBSTATUS, to, obStatus) == DBSTATUS_S_OK ? CELL(ULONG, to, obLength) : 0;
    if (length > 4000) length = 0;
    length += (ULONG)sprintf(&CELL(char, to, obValue) + length, "%s%s", length ? "+" : "", text);
    CELL(ULONG, to, obLength) = length;
    CELL(DBSTATUS, to, obStatus) = DBSTATUS_S_OK;
}

static const char *Text(const DTSColumnData *from) {
    return CELL(DBSTATUS, from, obStatus) == DBSTATUS_S_OK ? CELL(const char *, from, obValue) : "";
}

static ULONG AddRef(Self *self) { return ++((Probe *)self)->references; }

static ULONG Release(Self *self) {
    Probe *probe = (Probe *)self;
    if (--probe->references) return probe->references;
    Trace(self, "Release");
    if (probe->records) probe->records->lpVtbl->Release(probe->records);
    free(probe);
    return 0;
}

static HRESULT QueryInterface(Self *self, REFIID iid, void **out) {
    int known = IsEqualIID(iid, &IID_IUnknown) || IsEqualIID(iid, &IID_IDTSDataPumpTransform) ||
                (((Probe *)self)->has_phases && IsEqualIID(iid, &IID_IDTSDataPumpTransform2));
    *out = known ? self : NULL;
    if (known) AddRef(self);
    return known ? S_OK : E_NOINTERFACE;
}

static HRESULT Initialize(Self *self, LPCOLESTR name, VARIANT parameters, LPBYTE *state) {
    Probe *probe = (Probe *)self;
    Narrow(probe->name, sizeof probe->name, name);
    if (V_VT(&parameters) == VT_BSTR) Narrow(probe->settings, sizeof probe->settings, V_BSTR(&parameters));
    Trace(self, "Initialize");
    return S_OK;
}

static HRESULT ValidateSchema(Self *self, LPBYTE state, const Row *source, const Row *destination,
                              IDTSDataConvert *convert, DTSTransformFlags flags) {
    Trace(self, "ValidateSchema %u %u flags %X", source->cColumns, destination->cColumns, flags);
    if (source->rgColumnData->pDBBinding || source->rgColumnData->pvData) return E_UNEXPECTED;
    if (Find(self, "validate=")) AddRecord(self, "these columns will not do");
    return (HRESULT)Setting(self, "validate=", S_OK);
}

static HRESULT AddVariable(Self *self, LPBYTE state, LPCOLESTR name, BOOL global, VARIANT value) {
    char narrow[64];
    Narrow(narrow, sizeof narrow, name);
    Trace(self, "AddVariable %s", narrow);
    if (wcscmp(name, wzDTSErrorRecords) != 0) return S_OK;
    IDispatch *object = V_DISPATCH(&value);
    return object->lpVtbl->QueryInterface(object, &IID_IDTSErrorRecords, (void **)&((Probe *)self)->records);
}

static HRESULT TransformRow(Self *self, const Row *source, Row *destination, DTSTransformStatus *status) {
    char *list = (char *)Text(source->rgColumnData + source->cColumns - 1);
    ULONG answer = DTSTransformStat_OK;
    for (unsigned pass = 0; pass <= ((Probe *)self)->pass && *list; pass++) answer = (ULONG)strtoul(list, &list, 16);
    ((Probe *)self)->pass++;
    if (!(answer & DTSTransformStat_DestDataNotSet)) Append(destination, Text(source->rgColumnData));
    if (answer & (DTSTransformStat_Info | DTSTransformStat_Error | DTSTransformStat_AbortPump)) {
        char text[96];
        snprintf(text, sizeof text, "about %.64s", Text(source->rgColumnData));
        AddRecord(self, text);
    }
    if (answer >> 16 == 0x8000) return (HRESULT)answer;
    *status = answer;
    return S_OK;
}

static HRESULT Execute(Self *self, LPBYTE state, const Row *source, Row *destination, IDTSDataConvert *convert,
                       DTSTransformStatus *status) {
    Trace(self, "Execute %s in %X", Text(source->rgColumnData), *status);
    return TransformRow(self, source, destination, status);
}

static HRESULT ProcessPhase(Self *self, LPBYTE state, const Row *source, Row *destination,
                            IDTSDataConvert *convert, const DTSTransformPhaseInfo *info,
                            DTSTransformStatus *status) {
    static const char *const names[] = {"pre", "post", "transform", "failure", "success", "refused", "batch", "end"};
    const char *name = names[__builtin_ctz(info->eCurrentPhase)];
    Trace(self, "%s row %d written %d errors %u result %X", name, (int)info->uliCurrentSourceRow.QuadPart,
          (int)info->uliDestRowsComplete.QuadPart, info->ulErrorRows, info->hrStatus);
    if (info->eCurrentPhase == DTSTransformPhase_Transform) return TransformRow(self, source, destination, status);

    char key[16];
    snprintf(key, sizeof key, "%s=", name);
    DTSTransformPhaseEnum writing =
        DTSTransformPhase_PreSourceData | DTSTransformPhase_PostSourceData | DTSTransformPhase_OnTransformFailure;
    if (Find(self, key) && (info->eCurrentPhase & writing)) Append(destination, name);
    *status = Setting(self, key, *status);
    return S_OK;
}

static HRESULT OnRowComplete(Self *self, LPBYTE state, Row *source, Row *destination, IDTSDataConvert *convert,
                             DTSTransformStatus status, HRESULT insert) {
    Trace(self, "OnRowComplete %s status %X insert %X", Text(source->rgColumnData), status, insert);
    ((Probe *)self)->pass = 0;
    return S_OK;
}

static HRESULT OnTransformComplete(Self *self, LPBYTE state, Row *source, Row *destination,
                                   IDTSDataConvert *convert) {
    Trace(self, "OnTransformComplete");
    return (HRESULT)Setting(self, "close=", S_OK);
}

static HRESULT GetTransformServerInfo(Self *self, BSTR *help, DTSTransformPhaseEnum *supported) {
    Trace(self, "GetTransformServerInfo");
    if (help) *help = NULL;
    if (supported) *supported = Setting(self, "phases=", DTSTransformPhase_Transform);
    return S_OK;
}

static HRESULT PreValidateSchema(Self *self, const DTSTransformColumnMetadata *source,
                                 const DTSTransformColumnMetadata *destination, DTSTransformFlags flags,
                                 DTSTransformPhaseEnum phases) {
    Trace(self, "PreValidateSchema");
    return E_NOTIMPL;
}

static HRESULT SetExtendedInfo(Self *self, IUnknown *services) { return E_NOTIMPL; }

static HRESULT SetExecuteThreadComplete(Self *self) {
    Trace(self, "SetExecuteThreadComplete");
    return E_NOTIMPL;
}

static const IDTSDataPumpTransform2Vtbl vtable = {
    QueryInterface, AddRef, Release, Initialize, ValidateSchema, AddVariable, Execute, OnRowComplete,
    OnTransformComplete, GetTransformServerInfo, PreValidateSchema, SetExtendedInfo, ProcessPhase,
    SetExecuteThreadComplete,
};

static HRESULT Create(IDTSDataPumpTransform **out, int has_phases) {
    Probe *probe = malloc(sizeof *probe);
    if (!probe) return E_OUTOFMEMORY;
    *probe = (Probe){.base = {&vtable}, .references = 1, .has_phases = has_phases, .thread = &this_thread};
    *out = (IDTSDataPumpTransform *)probe;
    return S_OK;
}

static HRESULT CreateFirst(IDTSDataPumpTransform **out) { return Create(out, 0); }
static HRESULT CreateSecond(IDTSDataPumpTransform **out) { return Create(out, 1); }

static const DTSPluginClass classes[] = {
    {"first", "Has only the first interface", 0, CreateFirst},
    {"second", "Has phases", 0, CreateSecond},
    {"independent", "Says that it is row-independent", DTSClassFlag_RowIndependent, CreateSecond},
};
DTS_PLUGIN(classes)
