/*
 * Copies one text column, and keeps every rule unless the environment's FAULT names a check. It then breaks
 * the rule of that check. A FAULT that starts with "honest" is a habit that no check may fail.
 */
#include <sched.h>
#include <stddef.h>
#include <stdio.h>

#include "dtspump.h"

#define CELL(type, column, part) ((type *)((column)->pvData + (column)->pDBBinding->part))
#define FAULT(name) (strcmp(fault, name) == 0)
#define FROM_DESCRIPTION(face) ((Self *)((char *)(face) - offsetof(Copier, description)))

typedef IDTSDataPumpTransform2 Self;
typedef IDTSTransformDescription Description;
typedef DTSTransformColumnInfo Row;
typedef DTSTransformColumnMetadata Metadata;

typedef struct Node {
    struct Node *next;
    char text[40];
} Node;

typedef struct {
    Self face;
    Description description;
    ULONG references, rows, passes, is_asked;
    IDTSErrorRecords *errors;
    IDTSNamedValues *variables;
    char *validated;
    Node *kept;
} Copier;

static const char *fault = "";
static void *volatile leaked;
static char shared[64];
static ULONG shared_rows;

static int Crash(void) { return *(volatile int *)leaked; }

static void Complain(Copier *copier, const char *message) {
    BSTR text = DTSAllocStringUtf8(message);
    copier->errors->lpVtbl->Add(copier->errors, E_FAIL, 0, text, NULL, NULL, 0);
    SysFreeString(text);
}

static ULONG AddRef(Self *self) { return ++((Copier *)self)->references; }

static ULONG Release(Self *self) {
    Copier *copier = (Copier *)self;
    if (--copier->references) return copier->references;
    if (FAULT("early-release") && copier->is_asked && !copier->errors) Crash();
    if (copier->errors && !FAULT("references-kept")) copier->errors->lpVtbl->Release(copier->errors);
    if (copier->variables) copier->variables->lpVtbl->Release(copier->variables);
    for (Node *next; copier->kept; copier->kept = next) next = copier->kept->next, free(copier->kept);
    if (!FAULT("instance-memory")) free(copier->validated);
    free(copier);
    return 0;
}

static HRESULT QueryInterface(Self *self, REFIID id, void **face) {
    if ((IsEqualIID(id, &IID_IUnknown) && !FAULT("query-unknown")) ||
        (IsEqualIID(id, &IID_IDTSDataPumpTransform) && !FAULT("query-transform")) ||
        IsEqualIID(id, &IID_IDTSDataPumpTransform2) ||
        (FAULT("query-stranger") && id->Data1 == IID_IDTSDataPumpTransform.Data1)) {
        *face = self;
    } else if (IsEqualIID(id, &IID_IDTSTransformDescription)) {
        *face = &((Copier *)self)->description;
    } else {
        if (!FAULT("query-clears")) *face = NULL;
        return E_NOINTERFACE;
    }
    ((Copier *)self)->is_asked = 1;
    if (!FAULT("query-counts")) AddRef(self);
    return S_OK;
}

static HRESULT Initialize(Self *self, LPCOLESTR name, VARIANT parameters, LPBYTE *state) {
    if (FAULT("odd-parameters") && V_VT(&parameters) != VT_EMPTY) return *(volatile OLECHAR *)V_BSTR(&parameters);
    if (FAULT("two-instances")) shared_rows = 0;
    return S_OK;
}

static HRESULT AddVariable(Self *self, LPBYTE state, LPCOLESTR name, BOOL global, VARIANT value) {
    Copier *copier = (Copier *)self;
    IDispatch *object = V_DISPATCH(&value);
    if (wcscmp(name, wzDTSErrorRecords) == 0)
        return object->lpVtbl->QueryInterface(object, &IID_IDTSErrorRecords, (void **)&copier->errors);
    if (wcscmp(name, wzDTSGlobalVariables) == 0)
        return object->lpVtbl->QueryInterface(object, &IID_IDTSNamedValues, (void **)&copier->variables);
    if (FAULT("references-taken")) object->lpVtbl->Release(object);
    return S_OK;
}

static HRESULT ValidateSchema(Self *self, LPBYTE state, const Row *source, const Row *destination,
                              IDTSDataConvert *convert, DTSTransformFlags flags) {
    const Row *sides[] = {source, destination};
    for (int i = 0; i < 2; i++) {
        if (FAULT("column-counts") && !sides[i]->cColumns) continue;
        if (FAULT("schema") || sides[i]->cColumns != 1) return DB_E_SCHEMAVIOLATION;
        DBTYPE type = sides[i]->rgColumnData->pDBColumnInfo->wType;
        if (FAULT("honest-dates") ? type != (i ? DBTYPE_STR : DBTYPE_DBDATE)
                                  : type != DBTYPE_STR && !FAULT("column-types") && !(FAULT("utf16") && type == DBTYPE_WSTR))
            return DB_E_SCHEMAVIOLATION;
    }
    ((Copier *)self)->validated = malloc(100);
    return S_OK;
}

static void Write(const DTSColumnData *to, const char *text, ULONG length) {
    memcpy(CELL(char, to, obValue), text, length);
    *CELL(ULONG, to, obLength) = length;
    *CELL(DBSTATUS, to, obStatus) = DBSTATUS_S_OK;
}

static HRESULT Put(IDTSDataConvert *convert, const DTSColumnData *to, const char *text, ULONG length) {
    return convert->lpVtbl->ConvertToBinding(convert, DBTYPE_STR, length, DBSTATUS_S_OK, (const BYTE *)text,
                                             to->pDBBinding, to->pvData, to->pDBColumnInfo->dwFlags,
                                             to->pDBColumnInfo->ulColumnSize, DTSTransformFlag_Strict);
}

static void Keep(Copier *copier) {
    Node *node = calloc(1, sizeof *node);
    node->next = copier->kept;
    copier->kept = node;
}

static HRESULT Transform(Copier *copier, const DTSColumnData *from, const DTSColumnData *to,
                         IDTSDataConvert *convert, DTSTransformStatus *status) {
    char *text = *CELL(char *, from, obValue), *out = CELL(char, to, obValue), number[64];
    ULONG length = *CELL(ULONG, from, obLength), room = to->pDBBinding->cbMaxLen;

    copier->rows++;
    if (*CELL(DBSTATUS, from, obStatus) == DBSTATUS_S_ISNULL && !FAULT("null-values")) return S_OK;
    if (FAULT("honest-dates")) text = "a date", length = 6;
    if (FAULT("ordinary-rows")) return E_FAIL;
    while (FAULT("hang")) sched_yield();
    if (FAULT("speed") && copier->rows > 100) abort();
    if (FAULT("null-values")) length = (ULONG)strlen(text);
    if (FAULT("empty-values")) number[0] = *(volatile char *)(text + (length - 1));
    if (FAULT("extreme-values") && atoll(text) < 0) abort();
    if (FAULT("row-memory")) leaked = malloc(24);
    if (FAULT("kept-rows") || FAULT("honest-buffer") || (FAULT("honest-cache") && copier->rows <= 20000)) Keep(copier);
    if (FAULT("source-cells")) text[0] = '?';
    if (FAULT("bindings")) ((DBBINDING *)to->pDBBinding)->iOrdinal = 9;
    if (FAULT("independent-variables")) {
        VARIANT value = {VT_I4};
        LONG index = 0;
        V_I4(&value) = 1;
        copier->variables->lpVtbl->Find(copier->variables, OLESTR("Seen"), &index, NULL);
        copier->variables->lpVtbl->SetValue(copier->variables, index, value, NULL);
    }
    if (FAULT("independent-threads") && length < sizeof shared) text = memcpy(shared, text, length), sched_yield();
    if (FAULT("independent-order") || FAULT("two-instances") || FAULT("honest-counter") || FAULT("honest-serial")) {
        ULONG count = FAULT("two-instances") || FAULT("honest-serial") ? ++shared_rows : copier->rows;
        length = (ULONG)sprintf(text = number, "%u", (unsigned)count);
    }

    if (FAULT("statuses")) *status = 0;
    if (FAULT("independent-statuses") || FAULT("honest-aggregate")) *status = DTSTransformStat_SkipInsert;
    if (FAULT("skip-fetch") || (FAULT("honest-repeater") && copier->passes++ < strtoul(text, NULL, 10)))
        *status = DTSTransformStat_OK | DTSTransformStat_SkipFetch;
    if (FAULT("honest-stopper") && length > 10) *status = length % 2 ? DTSTransformStat_AbortPump : DTSTransformStat_NoMoreRows;
    if (FAULT("honest-quitter") && length == 0) return Complain(copier, "it takes no empty text"), E_FAIL;
    if ((FAULT("error-reasons") || FAULT("honest-picky")) && length != 2) {
        if (FAULT("honest-picky")) Complain(copier, "it takes two characters");
        *status = DTSTransformStat_ExceptionRow;
        return S_OK;
    }

    if (FAULT("long-values") || FAULT("narrow-columns")) Write(to, text, length);
    else if (FAULT("non-ascii-values")) Write(to, text, length > 1 ? 1 : length);
    else if (FAULT("utf16")) Write(to, text, (ULONG)strlen(text));
    else if (FAULT("cell-values")) Write(to, "\xE9", 1);
    else if (FAULT("stale-bytes")) Write(to, "x", 1), *CELL(ULONG, to, obLength) = 2;
    else if (FAILED(Put(convert, to, text, length))) *status = DTSTransformStat_ExceptionRow;
    if (FAULT("cell-bounds")) out[room] = 0;
    if (FAULT("cell-lengths")) *CELL(ULONG, to, obLength) = room + 1;
    return S_OK;
}

static HRESULT ProcessPhase(Self *self, LPBYTE state, const Row *source, Row *destination, IDTSDataConvert *convert,
                            const DTSTransformPhaseInfo *info, DTSTransformStatus *status) {
    Copier *copier = (Copier *)self;
    *status = DTSTransformStat_OK;
    switch (info->eCurrentPhase) {
    case DTSTransformPhase_Transform:
        if (FAULT("column-counts") && !source->cColumns) Crash();
        return Transform(copier, source->rgColumnData, destination->rgColumnData, convert, status);
    case DTSTransformPhase_PostSourceData:
        Put(convert, destination->rgColumnData, "sum", 3);
        return S_OK;
    case DTSTransformPhase_OnPumpComplete:
        return FAILED(info->hrStatus) && copier->rows ? Crash() : S_OK;
    default:
        return E_NOTIMPL;
    }
}

static HRESULT OnRowComplete(Self *self, LPBYTE state, Row *source, Row *destination, IDTSDataConvert *convert,
                             DTSTransformStatus status, HRESULT insert) {
    ((Copier *)self)->passes = 0;
    return S_OK;
}

static HRESULT OnTransformComplete(Self *self, LPBYTE state, Row *source, Row *destination, IDTSDataConvert *convert) {
    return FAULT("zero-rows") && !((Copier *)self)->rows ? E_FAIL : S_OK;
}

static HRESULT GetTransformServerInfo(Self *self, BSTR *help, DTSTransformPhaseEnum *phases) {
    if (help || FAULT("server-info")) *help = SysAllocString(OLESTR("Copies a column"));
    if (!phases) return S_OK;
    *phases = DTSTransformPhase_Transform;
    if (FAULT("phase-claims")) *phases |= 0x100;
    if (FAULT("phases")) *phases |= DTSTransformPhase_OnInsertFailure;
    if (FAULT("honest-aggregate")) *phases |= DTSTransformPhase_PostSourceData;
    if (FAULT("failed-task")) *phases |= DTSTransformPhase_OnPumpComplete;
    return S_OK;
}

static HRESULT DescriptionQuery(Description *face, REFIID id, void **other) {
    if (FAULT("query-symmetry") && IsEqualIID(id, &IID_IDTSDataPumpTransform2)) return *other = NULL, E_NOINTERFACE;
    HRESULT hr = QueryInterface(FROM_DESCRIPTION(face), id, other);
    if (FAULT("query-identity") && IsEqualIID(id, &IID_IUnknown)) *other = face;
    return hr;
}

static ULONG DescriptionAddRef(Description *face) { return AddRef(FROM_DESCRIPTION(face)); }

static ULONG DescriptionRelease(Description *face) { return Release(FROM_DESCRIPTION(face)); }

static HRESULT GetVersion(Description *face, const char **version) {
    *version = FAULT("description") ? NULL : "1.0";
    return S_OK;
}

static HRESULT DescribeColumns(Description *face, LPBYTE state, const Metadata *source, const Metadata *listed,
                               const Metadata **written) {
    static const Metadata none;
    *written = &none;
    return FAULT("described-columns") && listed ? S_OK : S_FALSE;
}

static HRESULT IsRowIndependent(Description *face, LPBYTE state) {
    return strncmp(fault, "honest", 6) == 0 || FAULT("two-instances") ? S_FALSE : E_NOTIMPL;
}

static IDTSDataPumpTransform2Vtbl vtable = {
    QueryInterface, AddRef, Release, Initialize, ValidateSchema, AddVariable, NULL, OnRowComplete,
    OnTransformComplete, GetTransformServerInfo, NULL, NULL, ProcessPhase, NULL,
};

static const IDTSTransformDescriptionVtbl description_vtable = {
    DescriptionQuery, DescriptionAddRef, DescriptionRelease, GetVersion, NULL, DescribeColumns, IsRowIndependent,
};

static HRESULT Create(IDTSDataPumpTransform **transform) {
    if (FAULT("create")) return E_OUTOFMEMORY;
    Copier *copier = malloc(sizeof *copier);
    *copier = (Copier){{&vtable}, {&description_vtable}, FAULT("reference-counts") ? 2 : 1};
    *transform = (IDTSDataPumpTransform *)copier;
    return S_OK;
}

static DTSPluginClass classes[] = {{"faulty", "Breaks a rule on request", DTSClassFlag_RowIndependent, Create}};
DTS_PLUGIN(classes)

__attribute__((constructor)) static void Load(void) {
    if (getenv("FAULT")) fault = getenv("FAULT");
    if (FAULT("load")) classes[0].pfnCreate = NULL;
    if (FAULT("class-flags")) classes[0].dwFlags |= 0x10;
    if (FAULT("slots")) vtable.OnRowComplete = NULL;
}
