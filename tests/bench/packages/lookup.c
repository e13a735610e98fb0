/* Writes what the task's first lookup gives for an integer key. It keeps no answers of its own. */
#include <stdlib.h>

#include "dtspump.h"

typedef IDTSDataPumpTransform Self;
typedef DTSTransformColumnInfo Row;
typedef struct {
    Self base;
    ULONG references;
    IDTSDataPumpLookup *lookup;
} Join;

static ULONG AddRef(Self *self) { return ++((Join *)self)->references; }

static ULONG Release(Self *self) {
    Join *join = (Join *)self;
    if (--join->references) return join->references;
    if (join->lookup) join->lookup->lpVtbl->Release(join->lookup);
    free(join);
    return 0;
}

static HRESULT QueryInterface(Self *self, REFIID iid, void **out) {
    *out = IsEqualIID(iid, &IID_IUnknown) || IsEqualIID(iid, &IID_IDTSDataPumpTransform) ? self : NULL;
    return *out && AddRef(self) ? S_OK : E_NOINTERFACE;
}

static HRESULT Initialize(Self *self, LPCOLESTR name, VARIANT parameters, LPBYTE *state) { return S_OK; }

static HRESULT ValidateSchema(Self *self, LPBYTE state, const Row *source, const Row *destination,
                              IDTSDataConvert *convert, DTSTransformFlags flags) {
    if (source->cColumns != 1 || destination->cColumns != 1) return DB_E_SCHEMAVIOLATION;
    const DBCOLUMNINFO *key = source->rgColumnData->pDBColumnInfo;
    return key->wType == DBTYPE_I4 && !(key->dwFlags & DBCOLUMNFLAGS_ISNULLABLE) ? S_OK : DB_E_SCHEMAVIOLATION;
}

static HRESULT AddVariable(Self *self, LPBYTE state, LPCOLESTR name, BOOL global, VARIANT value) {
    IDTSDataPumpLookups *all;
    if (FAILED(value.punkVal->lpVtbl->QueryInterface(value.punkVal, &IID_IDTSDataPumpLookups, (void **)&all)))
        return S_OK;
    HRESULT result = all->lpVtbl->Item(all, (VARIANT){.vt = VT_I4, .lVal = 1}, &((Join *)self)->lookup);
    all->lpVtbl->Release(all);
    return result;
}

static HRESULT Execute(Self *self, LPBYTE state, const Row *source, Row *destination,
                       IDTSDataConvert *convert, DTSTransformStatus *status) {
    IDTSDataPumpLookup *lookup = ((Join *)self)->lookup;
    const DTSColumnData *from = source->rgColumnData, *to = destination->rgColumnData;
    VARIANT key = {.vt = VT_I4, .lVal = *(LONG *)(from->pvData + from->pDBBinding->obValue)}, answer;
    SAFEARRAY keys = {1, FADF_VARIANT, sizeof key, 0, &key, {{1, 0}}};

    HRESULT result = lookup->lpVtbl->Execute(lookup, &keys, &answer);
    if (SUCCEEDED(result))
        result = convert->lpVtbl->ConvertToBinding(convert, DBTYPE_VARIANT, sizeof answer, DBSTATUS_S_OK,
                                                   (LPBYTE)&answer, to->pDBBinding, to->pvData,
                                                   DBCOLUMNFLAGS_ISNULLABLE, ~0u, DTSTransformFlag_Default);
    VariantClear(&answer);
    *status = SUCCEEDED(result) ? DTSTransformStat_OK : DTSTransformStat_Error;
    return S_OK;
}

static HRESULT OnRowComplete(Self *self, LPBYTE state, Row *source, Row *destination,
                             IDTSDataConvert *convert, DTSTransformStatus status, HRESULT insert) {
    return S_OK;
}

static HRESULT OnTransformComplete(Self *self, LPBYTE state, Row *source, Row *destination,
                                   IDTSDataConvert *convert) {
    return S_OK;
}

static const IDTSDataPumpTransformVtbl vtable = {
    QueryInterface, AddRef, Release, Initialize, ValidateSchema,
    AddVariable, Execute, OnRowComplete, OnTransformComplete,
};

static HRESULT Create(Self **out) {
    Join *join = malloc(sizeof *join);
    if (!join) return E_OUTOFMEMORY;
    *join = (Join){{&vtable}, 1, NULL};
    *out = &join->base;
    return S_OK;
}

static const DTSPluginClass classes[] = {{"lookup", "Looks a key up", DTSClassFlag_RowIndependent, Create}};
DTS_PLUGIN(classes)
