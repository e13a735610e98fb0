/* Replaces its one column with the answer of lookup 1. It puts 7 in the cache for a key with no row. */
#include <dtspump.h>

typedef IDTSDataPumpTransform Self;
typedef DTSTransformColumnInfo Row;
typedef struct {
    Self base;
    ULONG references;
    IDTSDataPumpLookup *lookup;
    IDTSDataPumpLookupVariant *variant;
} Plugin;

static ULONG AddRef(Self *self) { return ++((Plugin *)self)->references; }

static ULONG Release(Self *self) {
    Plugin *plugin = (Plugin *)self;
    if (--plugin->references) return plugin->references;
    if (plugin->lookup) plugin->lookup->lpVtbl->Release(plugin->lookup);
    if (plugin->variant) plugin->variant->lpVtbl->Release(plugin->variant);
    free(plugin);
    return 0;
}

static HRESULT QueryInterface(Self *self, REFIID id, void **out) {
    *out = IsEqualIID(id, &IID_IUnknown) || IsEqualIID(id, &IID_IDTSDataPumpTransform) ? self : NULL;
    return *out && AddRef(self) ? S_OK : E_NOINTERFACE;
}

static HRESULT Initialize(Self *self, LPCOLESTR name, VARIANT parameters, LPBYTE *state) { return S_OK; }

static HRESULT ValidateSchema(Self *self, LPBYTE state, const Row *source, const Row *destination,
                              IDTSDataConvert *convert, DTSTransformFlags flags) {
    return S_OK;
}

static HRESULT AddVariable(Self *self, LPBYTE state, LPCOLESTR name, BOOL is_global, VARIANT value) {
    Plugin *plugin = (Plugin *)self;
    IDTSDataPumpLookups *all;
    if (FAILED(value.punkVal->lpVtbl->QueryInterface(value.punkVal, &IID_IDTSDataPumpLookups, (void **)&all)))
        return S_OK;
    VARIANT first = {0};
    first.vt = VT_I4;
    first.lVal = 1;
    HRESULT result = all->lpVtbl->Item(all, first, &plugin->lookup);
    all->lpVtbl->Release(all);
    if (FAILED(result)) return result;
    return plugin->lookup->lpVtbl->QueryInterface(plugin->lookup, &IID_IDTSDataPumpLookupVariant,
                                                  (void **)&plugin->variant);
}

static HRESULT Execute(Self *self, LPBYTE state, const Row *source, Row *destination, IDTSDataConvert *convert,
                       LPDTSTransformStatus status) {
    Plugin *plugin = (Plugin *)self;
    const DTSColumnData *from = source->rgColumnData, *to = destination->rgColumnData;
    const BYTE *text = from->pvData + from->pDBBinding->obValue;
    if (from->pDBBinding->wType & DBTYPE_BYREF) text = *(BYTE *const *)text;
    OLECHAR code[] = {text[0], 0};
    VARIANT key = {0}, answer, seven = {0};
    key.vt = VT_BSTR;
    key.bstrVal = SysAllocString(code);
    seven.vt = VT_I4;
    seven.lVal = 7;
    SAFEARRAY keys = {1, FADF_VARIANT, sizeof key, 0, &key, {{1, 0}}};

    LONG count = -1;
    HRESULT result = plugin->lookup->lpVtbl->Execute(plugin->lookup, &keys, &answer);
    plugin->lookup->lpVtbl->get_LastRowCount(plugin->lookup, &count);
    if (SUCCEEDED(result) && count == 0) {
        plugin->lookup->lpVtbl->AddToCache(plugin->lookup, seven, &keys);
        result = plugin->variant->lpVtbl->Execute(plugin->variant, key, &answer);
    }
    if (SUCCEEDED(result))
        result = convert->lpVtbl->ConvertToBinding(convert, DBTYPE_VARIANT, sizeof answer, DBSTATUS_S_OK,
                                                   (LPBYTE)&answer, to->pDBBinding, to->pvData,
                                                   DBCOLUMNFLAGS_ISNULLABLE, ~0u, DTSTransformFlag_Default);
    VariantClear(&key);
    VariantClear(&answer);
    *status = SUCCEEDED(result) ? DTSTransformStat_OK : DTSTransformStat_Error;
    return S_OK;
}

static HRESULT OnRowComplete(Self *self, LPBYTE state, Row *source, Row *destination, IDTSDataConvert *convert,
                             DTSTransformStatus status, HRESULT insert) {
    return S_OK;
}

static HRESULT OnTransformComplete(Self *self, LPBYTE state, Row *source, Row *destination,
                                   IDTSDataConvert *convert) {
    return S_OK;
}

static const IDTSDataPumpTransformVtbl vtable = {
    QueryInterface, AddRef, Release, Initialize, ValidateSchema, AddVariable, Execute, OnRowComplete, OnTransformComplete,
};

static HRESULT Create(Self **out) {
    Plugin *plugin = calloc(1, sizeof *plugin);
    if (!plugin) return E_OUTOFMEMORY;
    plugin->base.lpVtbl = &vtable;
    plugin->references = 1;
    *out = &plugin->base;
    return S_OK;
}

static const DTSPluginClass classes[] = {{"lookup", "Looks its column up", 0, Create}};
DTS_PLUGIN(classes)
