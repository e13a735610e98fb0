/* Passes one text column through the default member of the program's object Shop. */
#include "dtspump.h"

typedef IDTSDataPumpTransform Self;
typedef DTSTransformColumnInfo Row;

/* The tests make one instance at a time. */
static IDispatch *shop;
static IDTSErrorRecords *errors;

static ULONG Count(Self *self) { return 1; }

static HRESULT QueryInterface(Self *self, REFIID id, void **face) {
    *face = IsEqualIID(id, &IID_IUnknown) || IsEqualIID(id, &IID_IDTSDataPumpTransform) ? self : NULL;
    return *face ? S_OK : E_NOINTERFACE;
}

static HRESULT Initialize(Self *self, LPCOLESTR name, VARIANT parameters, LPBYTE *state) { return S_OK; }

static HRESULT AddVariable(Self *self, LPBYTE state, LPCOLESTR name, BOOL global, VARIANT value) {
    IDispatch *object = V_DISPATCH(&value);
    if (!wcscmp(name, OLESTR("Shop"))) return object->lpVtbl->QueryInterface(object, &IID_IDispatch, (void **)&shop);
    if (wcscmp(name, wzDTSErrorRecords)) return S_OK;
    return object->lpVtbl->QueryInterface(object, &IID_IDTSErrorRecords, (void **)&errors);
}

static HRESULT ValidateSchema(Self *self, LPBYTE state, const Row *source, const Row *destination,
                              IDTSDataConvert *convert, DTSTransformFlags flags) {
    return S_OK;
}

#define CELL(type, row, part) ((type *)((row)->rgColumnData->pvData + (row)->rgColumnData->pDBBinding->part))

static HRESULT Execute(Self *self, LPBYTE state, const Row *source, Row *destination, IDTSDataConvert *convert,
                       DTSTransformStatus *status) {
    VARIANT word = {.vt = VT_BSTR, .bstrVal = DTSAllocStringUtf8(*CELL(const char *, source, obValue))}, result = {0};
    DISPPARAMS arguments = {&word, NULL, 1, 0};
    EXCEPINFO exception = {0};
    HRESULT asked = shop->lpVtbl->Invoke(shop, DISPID_VALUE, &IID_NULL, 0, DISPATCH_METHOD, &arguments, &result, &exception, NULL);
    *status = FAILED(asked) ? DTSTransformStat_ExceptionRow : DTSTransformStat_OK;
    if (FAILED(asked)) {
        errors->lpVtbl->Add(errors, E_FAIL, 0, exception.bstrDescription, NULL, NULL, 0);
    } else {
        convert->lpVtbl->DataConvert(convert, DBTYPE_VARIANT, DBTYPE_STR, 0, CELL(ULONG, destination, obLength), &result,
                                     CELL(char, destination, obValue), 20, DBSTATUS_S_OK,
                                     CELL(DBSTATUS, destination, obStatus), 0, 0, 0);
    }
    SysFreeString(exception.bstrDescription);
    VariantClear(&word);
    return VariantClear(&result);
}

static HRESULT OnRowComplete(Self *self, LPBYTE state, Row *source, Row *destination, IDTSDataConvert *convert,
                             DTSTransformStatus status, HRESULT insert) {
    return S_OK;
}

static HRESULT OnTransformComplete(Self *self, LPBYTE state, Row *source, Row *destination, IDTSDataConvert *convert) {
    shop->lpVtbl->Release(shop);
    errors->lpVtbl->Release(errors);
    return S_OK;
}

static HRESULT Create(Self **transform) {
    static const IDTSDataPumpTransformVtbl vtable = {
        QueryInterface, Count, Count, Initialize, ValidateSchema, AddVariable, Execute, OnRowComplete, OnTransformComplete,
    };
    static Self only = {&vtable};
    *transform = &only;
    return S_OK;
}

static const DTSPluginClass classes[] = {{"ask", "Asks the program", 0, Create}};
DTS_PLUGIN(classes)
