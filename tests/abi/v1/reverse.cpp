// Frozen: see README.md. Reverses UTF-16 text into memory of its own, and throws at the text "throw".
#include <algorithm>
#include <stdexcept>
#include <string>

#include "dtspump.h"

class CReverse final : public IDTSDataPumpTransform {
  public:
    STDMETHODIMP QueryInterface(REFIID riid, void **ppv) override {
        *ppv = riid == IID_IUnknown || riid == IID_IDTSDataPumpTransform ? this : NULL;
        return *ppv ? (AddRef(), S_OK) : E_NOINTERFACE;
    }
    STDMETHODIMP_(ULONG) AddRef() override { return ++m_cRef; }
    STDMETHODIMP_(ULONG) Release() override { return --m_cRef ? m_cRef : (delete this, 0); }
    STDMETHODIMP Initialize(LPCOLESTR, VARIANT, LPBYTE *) override { return S_OK; }
    STDMETHODIMP AddVariable(LPBYTE, LPCOLESTR, BOOL, VARIANT) override { return S_OK; }

    STDMETHODIMP ValidateSchema(LPBYTE, LPCDTSTransformColumnInfo pSrc, LPCDTSTransformColumnInfo pDest,
                                IDTSDataConvert *, DTSTransformFlags) override {
        for (LPCDTSTransformColumnInfo pSide : {pSrc, pDest})
            if (pSide->cColumns != 1 || pSide->rgColumnData->pDBColumnInfo->wType != DBTYPE_WSTR)
                return DB_E_SCHEMAVIOLATION;
        pDest->rgColumnData->pDTSBindInfo->eBindMode = DTSBindMode_Byref_ClientOwned;
        return S_OK;
    }

    STDMETHODIMP Execute(LPBYTE, LPCDTSTransformColumnInfo pSrc, LPDTSTransformColumnInfo pDest, IDTSDataConvert *,
                         LPDTSTransformStatus peStatus) override {
        const DTSColumnData &from = *pSrc->rgColumnData, &to = *pDest->rgColumnData;
        if (*(DBSTATUS *)(from.pvData + from.pDBBinding->obStatus) == DBSTATUS_S_ISNULL) {
            *peStatus = DTSTransformStat_SkipRow;
            return S_OK;
        }
        std::u16string text(*(const WCHAR **)(from.pvData + from.pDBBinding->obValue));
        if (text == OLESTR("throw")) throw std::runtime_error("thrown on request");
        WCHAR *pwzOut = (WCHAR *)CoTaskMemAlloc(text.size() * sizeof(WCHAR));
        std::reverse_copy(text.begin(), text.end(), pwzOut);
        *(WCHAR **)(to.pvData + to.pDBBinding->obValue) = pwzOut;
        *(ULONG *)(to.pvData + to.pDBBinding->obLength) = *(ULONG *)(from.pvData + from.pDBBinding->obLength);
        *(DBSTATUS *)(to.pvData + to.pDBBinding->obStatus) = DBSTATUS_S_OK;
        *peStatus = DTSTransformStat_OK;
        return S_OK;
    }

    STDMETHODIMP OnRowComplete(LPBYTE, LPDTSTransformColumnInfo, LPDTSTransformColumnInfo pDest,
                               IDTSDataConvert *pConvert, DTSTransformStatus, HRESULT) override {
        return pConvert->ClearBindingData(pDest->rgColumnData->pDBBinding, pDest->rgColumnData->pvData, TRUE);
    }

    STDMETHODIMP OnTransformComplete(LPBYTE, LPDTSTransformColumnInfo, LPDTSTransformColumnInfo,
                                     IDTSDataConvert *) override {
        return S_OK;
    }

  private:
    ULONG m_cRef = 1;
};

static HRESULT Create(IDTSDataPumpTransform **ppTransform) { return *ppTransform = new CReverse, S_OK; }

static const DTSPluginClass classes[] = {{"reverse", "Reverses text", DTSClassFlag_RowIndependent, Create}};
DTS_PLUGIN(classes)
