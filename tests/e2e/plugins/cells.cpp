// Uses its one source cell and its one destination cell in the way that its parameter names, fair or foul.

#include <stdexcept>
#include <string>

#include "dtspump.h"

template <typename T>
static T &At(const DTSColumnData &column, DBBYTEOFFSET DBBINDING::*offset) {
    return *reinterpret_cast<T *>(column.pvData + column.pDBBinding->*offset);
}

static char *Bytes(const DTSColumnData &column) {
    if (column.pDBBinding->wType & DBTYPE_BYREF) return At<char *>(column, &DBBINDING::obValue);
    return &At<char>(column, &DBBINDING::obValue);
}

static ULONG &Length(const DTSColumnData &column) { return At<ULONG>(column, &DBBINDING::obLength); }
static DBSTATUS &State(const DTSColumnData &column) { return At<DBSTATUS>(column, &DBBINDING::obStatus); }

class Cells final : public IDTSDataPumpTransform {
  public:
    STDMETHODIMP QueryInterface(REFIID iid, void **out) override {
        *out = iid == IID_IUnknown || iid == IID_IDTSDataPumpTransform ? this : nullptr;
        if (*out) AddRef();
        return *out ? S_OK : E_NOINTERFACE;
    }

    STDMETHODIMP_(ULONG) AddRef() override { return ++references; }

    STDMETHODIMP_(ULONG) Release() override {
        ULONG left = --references;
        if (!left) delete this;
        return left;
    }

    STDMETHODIMP Initialize(LPCOLESTR, VARIANT parameters, LPBYTE *) override {
        way.assign(V_BSTR(&parameters), V_BSTR(&parameters) + SysStringLen(V_BSTR(&parameters)));
        return S_OK;
    }

    STDMETHODIMP ValidateSchema(LPBYTE, const DTSTransformColumnInfo *source, const DTSTransformColumnInfo *destination,
                                IDTSDataConvert *, DTSTransformFlags transformFlags) override {
        flags = transformFlags;
        DTSBindMode &from = source->rgColumnData->pDTSBindInfo->eBindMode;
        DTSBindMode &to = destination->rgColumnData->pDTSBindInfo->eBindMode;
        if (way == "inline source") from = DTSBindMode_ClientOwned;
        if (way == "all by reference") from = to = DTSBindMode_Byref_ClientOwned;
        if (way == "storage object") from |= DTSBindMode_Blob_StorageObject;
        return S_OK;
    }

    STDMETHODIMP AddVariable(LPBYTE, LPCOLESTR, BOOL, VARIANT) override { return S_OK; }

    STDMETHODIMP Execute(LPBYTE, const DTSTransformColumnInfo *source, DTSTransformColumnInfo *destination,
                         IDTSDataConvert *convert, DTSTransformStatus *status) override {
        const DTSColumnData &from = *source->rgColumnData, &to = *destination->rgColumnData;
        if (way == "throw") throw std::runtime_error("out of patience");
        if (way == "gather") return Gather(from, to, status);
        if (way == "inline source" && (from.pDBBinding->wType & DBTYPE_BYREF)) return E_UNEXPECTED;

        HRESULT converted = convert->ConvertToBinding(
            from.pDBBinding->wType, Length(from), State(from), &At<BYTE>(from, &DBBINDING::obValue), to.pDBBinding,
            to.pvData, to.pDBColumnInfo->dwFlags, to.pDBColumnInfo->ulColumnSize, flags);
        if (FAILED(converted) && way != "heedless") *status = DTSTransformStat_ExceptionRow;

        if (way == "long length") Length(to) = to.pDBBinding->cbMaxLen + 1;
        if (way == "bad text") Bytes(to)[0] = '\xFF';
        if (way == "bad date") At<DBDATE>(to, &DBBINDING::obValue).day = 31;
        if (way == "truncated") State(to) = DBSTATUS_S_TRUNCATED;
        if (way == "too wide") memset(Bytes(to), 'x', Length(to) = 4);
        if (way == "null pointer") Point(to, nullptr, 3);
        if (way == "scribble") {
            memset(Bytes(from), '#', Length(from));
            *status = DTSTransformStat_Error;
        }
        return S_OK;
    }

    STDMETHODIMP OnRowComplete(LPBYTE, DTSTransformColumnInfo *source, DTSTransformColumnInfo *destination,
                               IDTSDataConvert *convert, DTSTransformStatus, HRESULT) override {
        if (way == "untidy") return S_OK;
        for (const DTSColumnData *column : {source->rgColumnData, destination->rgColumnData})
            for (int times = 0; times < 2; times++) convert->ClearBindingData(column->pDBBinding, column->pvData, FALSE);
        return S_OK;
    }

    STDMETHODIMP OnTransformComplete(LPBYTE, DTSTransformColumnInfo *, DTSTransformColumnInfo *,
                                     IDTSDataConvert *) override {
        return S_OK;
    }

  private:
    static void Point(const DTSColumnData &to, void *bytes, ULONG length) {
        const_cast<DBBINDING *>(to.pDBBinding)->wType |= DBTYPE_BYREF;
        At<void *>(to, &DBBINDING::obValue) = bytes;
        Length(to) = length;
        State(to) = DBSTATUS_S_OK;
    }

    // Joins values up to a NULL, in memory of its own that OnRowComplete frees.
    static HRESULT Gather(const DTSColumnData &from, const DTSColumnData &to, DTSTransformStatus *status) {
        if (State(from) == DBSTATUS_S_ISNULL) return S_OK;
        std::string joined = State(to) == DBSTATUS_S_OK ? std::string(Bytes(to), Length(to)) : "";
        joined.append(Bytes(from), Length(from));
        Point(to, memcpy(CoTaskMemAlloc(joined.size()), joined.data(), joined.size()), (ULONG)joined.size());
        *status = DTSTransformStat_SkipInsert;
        return S_OK;
    }

    ULONG references = 1;
    DTSTransformFlags flags = 0;
    std::string way;
};

static HRESULT Create(IDTSDataPumpTransform **out) {
    *out = new Cells;
    return S_OK;
}

static const DTSPluginClass classes[] = {{"cells", "Uses cells in many ways", 0, Create}};
DTS_PLUGIN(classes)
