// Hides all but the last characters of each column: 4000123412341234 becomes ************1234.
// It is written as a transform for DTS 2000 would be, less the ATL shell.
//
//     [[task.transform]]
//     plugin = "mask.cpp"
//     columns = ["card", "account"]
//     parameters = { keep = 4 }

#include <vector>

#include "dtspump.h"

class CMask final : public IDTSDataPumpTransform2 {
  public:
    STDMETHODIMP QueryInterface(REFIID riid, void **ppv) override {
        *ppv = NULL;
        if (riid != IID_IUnknown && riid != IID_IDTSDataPumpTransform && riid != IID_IDTSDataPumpTransform2)
            return E_NOINTERFACE;
        *ppv = static_cast<IDTSDataPumpTransform2 *>(this);
        AddRef();
        return NOERROR;
    }

    STDMETHODIMP_(ULONG) AddRef() override { return ++m_cRef; }

    STDMETHODIMP_(ULONG) Release() override {
        if (--m_cRef) return m_cRef;
        if (m_pErrorRecords) m_pErrorRecords->Release();
        delete this;
        return 0;
    }

    // Taking the error records here, and not in AddVariable, lets Initialize use them.
    STDMETHODIMP SetExtendedInfo(DP_IN IUnknown *pUnk) override {
        IDTSHostServices *pServices = NULL;
        HRESULT hr = pUnk->QueryInterface(IID_IDTSHostServices, (void **)&pServices);
        if (FAILED(hr)) return hr;
        hr = pServices->GetErrorRecords(&m_pErrorRecords);
        pServices->Release();
        return hr;
    }

    STDMETHODIMP Initialize(DP_IN LPCOLESTR, DP_IN VARIANT varParameters, DP_OUT LPBYTE *ppvState) override {
        *ppvState = NULL;
        if (V_VT(&varParameters) == VT_EMPTY) return NOERROR;

        IDTSNamedValues *pTable = NULL;
        if (V_VT(&varParameters) == VT_DISPATCH)
            V_DISPATCH(&varParameters)->QueryInterface(IID_IDTSNamedValues, (void **)&pTable);
        BOOL bRead = pTable && ReadKeep(pTable);
        if (pTable) pTable->Release();
        if (bRead) return NOERROR;
        return Fail(E_INVALIDARG, OLESTR("its one parameter is `keep`, a number of characters from 0 up"));
    }

    STDMETHODIMP AddVariable(DP_IN LPBYTE, DP_IN LPCOLESTR, DP_IN BOOL, DP_IN VARIANT) override { return NOERROR; }

    STDMETHODIMP GetTransformServerInfo(DP_OUT BSTR *pbstrHelp, DP_OUT LPDTSTransformPhaseEnum pePhases) override {
        if (pbstrHelp) *pbstrHelp = SysAllocString(OLESTR("Hides all but the last `keep` characters"));
        if (pePhases) *pePhases = DTSTransformPhase_Transform;
        return NOERROR;
    }

    STDMETHODIMP PreValidateSchema(DP_IN LPCDTSTransformColumnMetadata pSrc,
                                   DP_IN LPCDTSTransformColumnMetadata pDest, DP_IN DTSTransformFlags,
                                   DP_IN DTSTransformPhaseEnum) override {
        if (pSrc->cColumns == pDest->cColumns) return NOERROR;
        return Fail(DB_E_SCHEMAVIOLATION, OLESTR("it needs as many destination columns as source columns"));
    }

    STDMETHODIMP ValidateSchema(DP_IN LPBYTE, DP_IN LPCDTSTransformColumnInfo,
                                DP_IN LPCDTSTransformColumnInfo pDest, DP_IN IDTSDataConvert *,
                                DP_IN DTSTransformFlags eFlags) override {
        m_eFlags = eFlags;
        for (ULONG i = 0; i < pDest->cColumns; i++) {
            DBTYPE wType = pDest->rgColumnData[i].pDBColumnInfo->wType;
            if (wType != DBTYPE_STR && wType != DBTYPE_WSTR)
                return Fail(DB_E_SCHEMAVIOLATION, OLESTR("it writes text; give its columns that type in `types`"));
        }
        return NOERROR;
    }

    STDMETHODIMP ProcessPhase(DP_IN LPBYTE pvState, DP_IN LPCDTSTransformColumnInfo pSrc,
                              DP_INOUT LPDTSTransformColumnInfo pDest, DP_IN IDTSDataConvert *pConvert,
                              DP_IN LPCDTSTransformPhaseInfo, DP_OUT LPDTSTransformStatus peStatus) override {
        return Execute(pvState, pSrc, pDest, pConvert, peStatus);
    }

    STDMETHODIMP Execute(DP_IN LPBYTE, DP_IN LPCDTSTransformColumnInfo pSrc, DP_INOUT LPDTSTransformColumnInfo pDest,
                         DP_IN IDTSDataConvert *pConvert, DP_OUT LPDTSTransformStatus peStatus) override {
        HRESULT hr = NOERROR;
        for (ULONG i = 0; i < pSrc->cColumns && SUCCEEDED(hr); i++)
            hr = MaskColumn(&pSrc->rgColumnData[i], &pDest->rgColumnData[i], pConvert);
        // A value that does not fit fails only its row, and the host shows the converter's reason.
        *peStatus = SUCCEEDED(hr) ? DTSTransformStat_OK : DTSTransformStat_ExceptionRow;
        return NOERROR;
    }

    STDMETHODIMP OnRowComplete(DP_IN LPBYTE, DP_INOUT LPDTSTransformColumnInfo,
                               DP_INOUT LPDTSTransformColumnInfo pDest, DP_IN IDTSDataConvert *pConvert,
                               DP_IN DTSTransformStatus, DP_IN HRESULT) override {
        for (ULONG i = 0; i < pDest->cColumns; i++)
            pConvert->ClearBindingData(pDest->rgColumnData[i].pDBBinding, pDest->rgColumnData[i].pvData, FALSE);
        return NOERROR;
    }

    STDMETHODIMP OnTransformComplete(DP_IN LPBYTE, DP_INOUT LPDTSTransformColumnInfo,
                                     DP_INOUT LPDTSTransformColumnInfo, DP_IN IDTSDataConvert *) override {
        return NOERROR;
    }

    STDMETHODIMP SetExecuteThreadComplete() override { return NOERROR; }

  private:
    BOOL ReadKeep(IDTSNamedValues *pTable) {
        LONG cKeys = 0, iKeep = -1;
        pTable->GetCount(&cKeys);
        if (cKeys == 0) return TRUE;
        if (cKeys > 1 || pTable->Find(OLESTR("keep"), &iKeep, NULL) != S_OK) return FALSE;

        VARIANT varKeep;
        VariantInit(&varKeep);
        pTable->GetValue(iKeep, &varKeep);
        m_cKeep = V_VT(&varKeep) == VT_I4 ? V_I4(&varKeep) : -1;
        VariantClear(&varKeep);
        return m_cKeep >= 0;
    }

    HRESULT MaskColumn(LPCDTSColumnData pFrom, LPCDTSColumnData pTo, IDTSDataConvert *pConvert) {
        const DBBINDING *pBinding = pFrom->pDBBinding;
        DBSTATUS dbStatus = *(DBSTATUS *)(pFrom->pvData + pBinding->obStatus);
        ULONG cbValue = *(ULONG *)(pFrom->pvData + pBinding->obLength), cbText = 0;
        LPBYTE pValue = pFrom->pvData + pBinding->obValue;
        size_t iFirst = 0;

        if (dbStatus != DBSTATUS_S_ISNULL) {
            // Whatever the source's type is, work on it as UTF-16.
            ULONG cbRoom = 0;
            HRESULT hr = pConvert->GetConversionSize(pBinding->wType, DBTYPE_WSTR, &cbValue, &cbRoom, pValue);
            if (FAILED(hr)) return hr;
            m_text.resize(cbRoom / sizeof(WCHAR) + 1);
            hr = pConvert->DataConvert(pBinding->wType, DBTYPE_WSTR, cbValue, &cbText, pValue, m_text.data(),
                                       (ULONG)(m_text.size() * sizeof(WCHAR)), dbStatus, &dbStatus, 0, 0,
                                       DBDATACONVERT_DEFAULT);
            if (FAILED(hr)) return hr;
            iFirst = Mask(cbText / sizeof(WCHAR));
        }
        return pConvert->ConvertToBinding(DBTYPE_WSTR, cbText - (ULONG)(iFirst * sizeof(WCHAR)), dbStatus,
                                          (const BYTE *)(m_text.data() + iFirst), pTo->pDBBinding, pTo->pvData,
                                          pTo->pDBColumnInfo->dwFlags, pTo->pDBColumnInfo->ulColumnSize, m_eFlags);
    }

    // Works back from the end, and gives the result's start. That moves up for each surrogate pair
    // that is hidden, since its two units become one star.
    size_t Mask(size_t cUnits) {
        size_t iFirst = cUnits;
        LONG cKept = 0;
        for (size_t i = cUnits; i-- > 0;) {
            BOOL bSecondHalf = (m_text[i] & 0xFC00) == 0xDC00;
            if (cKept < m_cKeep) {
                iFirst = i;
                cKept += !bSecondHalf;
            } else if (!bSecondHalf) {
                m_text[--iFirst] = u'*';
            }
        }
        return iFirst;
    }

    HRESULT Fail(HRESULT hr, LPCOLESTR pwzReason) {
        BSTR bstrReason = SysAllocString(pwzReason);
        if (m_pErrorRecords) m_pErrorRecords->Add(hr, 0, bstrReason, NULL, NULL, 0);
        SysFreeString(bstrReason);
        return hr;
    }

    ULONG m_cRef = 1;
    LONG m_cKeep = 4;
    DTSTransformFlags m_eFlags = DTSTransformFlag_Strict;
    IDTSErrorRecords *m_pErrorRecords = NULL;
    std::vector<WCHAR> m_text;
};

static HRESULT CreateMask(IDTSDataPumpTransform **ppTransform) {
    *ppTransform = new CMask;
    return NOERROR;
}

static const DTSPluginClass classes[] = {
    {"mask", "Hides all but the last characters of each column", DTSClassFlag_RowIndependent, CreateMask},
};
DTS_PLUGIN(classes)
