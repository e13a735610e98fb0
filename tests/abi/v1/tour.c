/* Frozen: see README.md. Writes what the host shows it, as text, to its one destination column. */
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

#include "dtspump.h"

#define CELL(type, column, part) ((type *)((column)->pvData + (column)->pDBBinding->part))
#define CALL(object, slot, ...) (object)->lpVtbl->slot(object, __VA_ARGS__)
#define OWNER(face) ((Self *)((char *)(face) - offsetof(Tour, description)))
#define UNUSED __attribute__((unused))

typedef IDTSDataPumpTransform2 Self;
typedef IDTSTransformDescription Description;
typedef DTSTransformColumnInfo Row;
typedef DTSTransformColumnMetadata Metadata;

typedef struct {
    Self face;
    Description description;
    ULONG references;
    IDTSHostServices *services;
    IDTSErrorRecords *errors;
    IDTSNamedValues *variables;
    char text[1024];
} Tour;

static void Say(Self *self, const char *format, ...) {
    char *text = ((Tour *)self)->text;
    size_t length = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + length, sizeof ((Tour *)self)->text - length, format, arguments);
    va_end(arguments);
}

static void SayWide(Self *self, const WCHAR *text) {
    while (*text) Say(self, "%c", (char)*text++);
}

static ULONG AddRef(Self *self) { return ++((Tour *)self)->references; }

static ULONG Release(Self *self) {
    Tour *tour = (Tour *)self;
    if (--tour->references) return tour->references;
    if (tour->services) DTS_CALL(tour->services, Release);
    if (tour->errors) DTS_CALL(tour->errors, Release);
    if (tour->variables) DTS_CALL(tour->variables, Release);
    free(tour);
    return 0;
}

static HRESULT QueryInterface(Self *self, REFIID id, void **face) {
    *face = NULL;
    if (IsEqualIID(id, &IID_IUnknown) || IsEqualIID(id, &IID_IDTSDataPumpTransform)) *face = self;
    if (IsEqualIID(id, &IID_IDTSDataPumpTransform2)) *face = self;
    if (IsEqualIID(id, &IID_IDTSTransformDescription)) *face = &((Tour *)self)->description;
    return *face ? (AddRef(self), S_OK) : E_NOINTERFACE;
}

static HRESULT SetExtendedInfo(Self *self, IUnknown *host) {
    Tour *tour = (Tour *)self;
    const char *folder = NULL;
    if (FAILED(CALL(host, QueryInterface, &IID_IDTSHostServices, (void **)&tour->services))) return E_FAIL;
    CALL(tour->services, GetPackageFolder, &folder);
    CALL(tour->services, Log, DTSLogLevel_Warning, OLESTR("the tour starts"));
    Say(self, "folder=%d preview=%d cancelled=%d", folder != NULL, (int)DTS_CALL(tour->services, IsPreview),
        (int)DTS_CALL(tour->services, IsCancelled));
    return CALL(tour->services, GetErrorRecords, &tour->errors);
}

static HRESULT Initialize(Self *self, LPCOLESTR name, VARIANT parameters, LPBYTE *state) {
    IDTSNamedValues *table = NULL;
    LONG count = 0;
    *state = (LPBYTE)self + 1;
    Say(self, " name="), SayWide(self, name);
    if (V_VT(&parameters) != VT_DISPATCH) return S_OK;
    if (FAILED(CALL(V_DISPATCH(&parameters), QueryInterface, &IID_IDTSNamedValues, (void **)&table))) return E_FAIL;
    CALL(table, GetCount, &count);
    for (LONG i = 0; i < count; i++) {
        BSTR key = NULL;
        VARIANT value;
        VariantInit(&value);
        CALL(table, GetName, i, &key);
        CALL(table, GetValue, i, &value);
        Say(self, " "), SayWide(self, key), Say(self, "=%x:", V_VT(&value));
        if (V_VT(&value) == VT_I4) Say(self, "%d", (int)V_I4(&value));
        if (V_VT(&value) == VT_BSTR) Say(self, "%u", (unsigned)SysStringLen(V_BSTR(&value)));
        if (V_ISARRAY(&value)) Say(self, "%u", (unsigned)value.parray->rgsabound[0].cElements);
        SysFreeString(key);
        VariantClear(&value);
    }
    DTS_CALL(table, Release);
    return S_OK;
}

static HRESULT AddVariable(Self *self, UNUSED LPBYTE state, LPCOLESTR name, UNUSED BOOL global, VARIANT value) {
    IDTSDataPumpLookups *lookups = NULL;
    LONG count = -1;
    if (wcscmp(name, wzDTSGlobalVariables) == 0)
        return CALL(V_DISPATCH(&value), QueryInterface, &IID_IDTSNamedValues, (void **)&((Tour *)self)->variables);
    if (wcscmp(name, wzDTSLookups) != 0) return S_OK;
    if (FAILED(CALL(V_DISPATCH(&value), QueryInterface, &IID_IDTSDataPumpLookups, (void **)&lookups))) return E_FAIL;
    CALL(lookups, GetCount, &count);
    Say(self, " lookups=%d", (int)count);
    DTS_CALL(lookups, Release);
    return S_OK;
}

static HRESULT PreValidateSchema(Self *self, const Metadata *source, const Metadata *destination,
                                 DTSTransformFlags flags, DTSTransformPhaseEnum phases) {
    Say(self, " flags=%x phases=%x", (unsigned)flags, (unsigned)phases);
    for (ULONG i = 0; i < source->cColumns; i++)
        Say(self, " "), SayWide(self, source->rgDBColumnInfo[i].pwszName), Say(self, ":%u", source->rgDBColumnInfo[i].wType);
    return destination->cColumns == 1 ? S_OK : DB_E_SCHEMAVIOLATION;
}

static HRESULT ValidateSchema(Self *self, LPBYTE state, UNUSED const Row *source, const Row *destination,
                              IDTSDataConvert *convert, UNUSED DTSTransformFlags flags) {
    const DBCOLUMNINFO *info = destination->rgColumnData->pDBColumnInfo;
    DTSConvertFlags changes = 99;
    CALL(convert, GetConvertFlags, info, info, &changes);
    Say(self, " size=%u changes=%u can=%d", (unsigned)info->ulColumnSize, (unsigned)changes,
        (int)CALL(convert, CanConvert, DBTYPE_GUID, DBTYPE_DBDATE));
    return state == (LPBYTE)self + 1 ? S_OK : E_FAIL;
}

static void SayValue(Self *self, const DTSColumnData *column, IDTSDataConvert *convert) {
    const void *value = CELL(BYTE, column, obValue);
    const DB_NUMERIC *number = value;
    const DBTIMESTAMP *moment = value;
    DBTYPE type = column->pDBBinding->wType;
    DBSTATUS status = *CELL(DBSTATUS, column, obStatus);
    ULONG length = *CELL(ULONG, column, obLength), room = 0, written = 0;
    char text[64] = "";
    if (status == DBSTATUS_S_ISNULL) {
        Say(self, " null");
        return;
    }
    if (type == DBTYPE_NUMERIC) Say(self, " %d/%d/%d/%d", number->precision, number->scale, number->sign, number->val[0]);
    if (type == DBTYPE_DBTIMESTAMP) Say(self, " %d/%d/%u", moment->year, moment->second, (unsigned)moment->fraction);
    CALL(convert, GetConversionSize, type, DBTYPE_STR, &length, &room, (void *)value);
    CALL(convert, DataConvert, type, DBTYPE_STR, length, &written, (void *)value, text, sizeof text, status, &status, 0,
         0, DBDATACONVERT_DEFAULT);
    Say(self, " %s%s", text, room >= written ? "" : "!");
}

static HRESULT ProcessPhase(Self *self, UNUSED LPBYTE state, const Row *source, Row *destination,
                            IDTSDataConvert *convert, const DTSTransformPhaseInfo *info, DTSTransformStatus *status) {
    Tour *tour = (Tour *)self;
    const DTSColumnData *to = destination->rgColumnData;
    Say(self, " [%x %u %u %u]", (unsigned)info->eCurrentPhase, (unsigned)info->uliCurrentSourceRow.QuadPart,
        (unsigned)info->uliDestRowsComplete.QuadPart, (unsigned)info->ulErrorRows);
    *status = DTSTransformStat_OK;
    if (info->eCurrentPhase == DTSTransformPhase_OnPumpComplete) {
        VARIANT value;
        LONG index = -1;
        VariantInit(&value);
        V_VT(&value) = VT_BSTR;
        V_BSTR(&value) = DTSAllocStringUtf8(tour->text);
        CALL(tour->variables, Find, OLESTR("Last"), &index, NULL);
        CALL(tour->variables, SetValue, index, value, NULL);
        return VariantClear(&value);
    }
    if (info->eCurrentPhase == DTSTransformPhase_Transform && info->uliCurrentSourceRow.QuadPart == 3) {
        BSTR reason = SysAllocString(OLESTR("the third row is unlucky"));
        CALL(tour->errors, Add, E_FAIL, 0, reason, NULL, NULL, 0);
        SysFreeString(reason);
        *status = DTSTransformStat_ExceptionRow;
        return S_OK;
    }
    for (ULONG i = 0; info->eCurrentPhase == DTSTransformPhase_Transform && i < source->cColumns; i++)
        SayValue(self, &source->rgColumnData[i], convert);
    HRESULT hr = CALL(convert, ConvertToBinding, DBTYPE_STR, (ULONG)strlen(tour->text), DBSTATUS_S_OK, (BYTE *)tour->text,
                      to->pDBBinding, to->pvData, to->pDBColumnInfo->dwFlags, to->pDBColumnInfo->ulColumnSize,
                      DTSTransformFlag_Strict);
    tour->text[0] = 0;
    return hr;
}

static HRESULT OnRowComplete(UNUSED Self *self, UNUSED LPBYTE state, UNUSED Row *source, Row *destination,
                             IDTSDataConvert *convert, UNUSED DTSTransformStatus status, UNUSED HRESULT insert) {
    return CALL(convert, ClearBindingData, destination->rgColumnData->pDBBinding, destination->rgColumnData->pvData, FALSE);
}

static HRESULT GetTransformServerInfo(UNUSED Self *self, BSTR *help, DTSTransformPhaseEnum *phases) {
    if (help) *help = SysAllocString(OLESTR("Reports what it is shown"));
    if (phases)
        *phases = DTSTransformPhase_PreSourceData | DTSTransformPhase_Transform | DTSTransformPhase_PostSourceData |
                  DTSTransformPhase_OnPumpComplete;
    return S_OK;
}

static HRESULT OtherQuery(Description *face, REFIID id, void **other) { return QueryInterface(OWNER(face), id, other); }
static ULONG OtherAddRef(Description *face) { return AddRef(OWNER(face)); }
static ULONG OtherRelease(Description *face) { return Release(OWNER(face)); }

static HRESULT GetParameterNames(UNUSED Description *face, const char *const **names, ULONG *count) {
    static const char *const known[] = {"count", "list", "word"};
    *names = known, *count = 3;
    return S_OK;
}

static HRESULT DescribeColumns(UNUSED Description *face, UNUSED LPBYTE state, UNUSED const Metadata *source,
                               UNUSED const Metadata *listed, const Metadata **written) {
    static DBCOLUMNINFO column = {.pwszName = (WCHAR *)OLESTR("tour"), .dwFlags = DBCOLUMNFLAGS_ISNULLABLE,
                                  .ulColumnSize = 4000, .wType = DBTYPE_STR};
    static const Metadata columns = {1, &column};
    *written = &columns;
    return S_OK;
}

static const IDTSDataPumpTransform2Vtbl vtable = {
    QueryInterface, AddRef, Release, Initialize, ValidateSchema, AddVariable, NULL, OnRowComplete,
    NULL, GetTransformServerInfo, PreValidateSchema, SetExtendedInfo, ProcessPhase, NULL,
};

static const IDTSTransformDescriptionVtbl description = {
    OtherQuery, OtherAddRef, OtherRelease, NULL, GetParameterNames, DescribeColumns, NULL,
};

static HRESULT Create(IDTSDataPumpTransform **transform) {
    Tour *tour = calloc(1, sizeof *tour);
    if (!tour) return E_OUTOFMEMORY;
    tour->face.lpVtbl = &vtable, tour->description.lpVtbl = &description, tour->references = 1;
    *transform = (IDTSDataPumpTransform *)tour;
    return S_OK;
}

static const DTSPluginClass classes[] = {{"tour", "Reports what it is shown", 0, Create}};
DTS_PLUGIN(classes)
