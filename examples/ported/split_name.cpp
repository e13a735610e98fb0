// Splits "SURNAME, GIVEN NAME" into two columns. This is the port of original.cpp.
#include "dtspump_kit.h"

#define CELL(type, pColumn, part) (*(type *)((pColumn)->pvData + (pColumn)->pDBBinding->part))

class CSplitName : public dts::Object<IDTSDataPumpTransform> {
  public:
    CSplitName() : m_wchSeparator(L','), m_eFlags(0), m_pErrors(NULL) {}
    ~CSplitName() {
        if (m_pErrors) m_pErrors->Release();
    }

    STDMETHOD(put_Separator)(BSTR bstrValue) {
        if (SysStringLen(bstrValue) != 1) return E_INVALIDARG;
        m_wchSeparator = bstrValue[0];
        return NOERROR;
    }

    STDMETHOD(Initialize)(LPCOLESTR, VARIANT varParameters, LPBYTE *) {
        if (V_VT(&varParameters) == VT_EMPTY) return NOERROR;
        return V_VT(&varParameters) == VT_BSTR ? put_Separator(V_BSTR(&varParameters)) : E_INVALIDARG;
    }

    STDMETHOD(AddVariable)(LPBYTE, LPCOLESTR pwzName, BOOL, VARIANT varValue) {
        if (wcscmp(pwzName, wzDTSErrorRecords)) return NOERROR;
        return V_DISPATCH(&varValue)->QueryInterface(IID_IDTSErrorRecords, (void **)&m_pErrors);
    }

    STDMETHOD(ValidateSchema)(LPBYTE, LPCDTSTransformColumnInfo pSrc, LPCDTSTransformColumnInfo pDest,
                              IDTSDataConvert *, DTSTransformFlags eFlags) {
        m_eFlags = eFlags;
        if (pSrc->cColumns == 1 && pDest->cColumns == 2 && pSrc->rgColumnData[0].pDBColumnInfo->wType == DBTYPE_WSTR)
            return NOERROR;
        Report(OLESTR("SplitName reads one column of Unicode text and writes two"));
        return DB_E_SCHEMAVIOLATION;
    }

    STDMETHOD(Execute)(LPBYTE, LPCDTSTransformColumnInfo pSrc, LPDTSTransformColumnInfo pDest,
                       IDTSDataConvert *pConvert, LPDTSTransformStatus peStatus) {
        const DTSColumnData *pFrom = &pSrc->rgColumnData[0];
        *peStatus = DTSTransformStat_OK;
        if (CELL(ULONG, pFrom, obStatus) == DBSTATUS_S_ISNULL) {
            CELL(ULONG, &pDest->rgColumnData[0], obStatus) = DBSTATUS_S_ISNULL;
            CELL(ULONG, &pDest->rgColumnData[1], obStatus) = DBSTATUS_S_ISNULL;
            return NOERROR;
        }
        const WCHAR *pwzName = pFrom->pDBBinding->wType & DBTYPE_BYREF ? CELL(WCHAR *, pFrom, obValue)
                                                                         : &CELL(WCHAR, pFrom, obValue);
        const WCHAR *pwzEnd = pwzName + CELL(ULONG, pFrom, obLength) / sizeof(WCHAR);
        const WCHAR *pwzMark = std::char_traits<WCHAR>::find(pwzName, pwzEnd - pwzName, m_wchSeparator);
        if (!pwzMark) {
            Report(OLESTR("the name has no separator"));
            *peStatus = DTSTransformStat_ExceptionRow;
        } else if (FAILED(Put(pConvert, &pDest->rgColumnData[0], pwzName, pwzMark)) ||
                   FAILED(Put(pConvert, &pDest->rgColumnData[1], pwzMark + 1, pwzEnd))) {
            *peStatus = DTSTransformStat_ExceptionRow;
        }
        return NOERROR;
    }

    STDMETHOD(OnRowComplete)(LPBYTE, LPDTSTransformColumnInfo pSrc, LPDTSTransformColumnInfo pDest,
                             IDTSDataConvert *pConvert, DTSTransformStatus, HRESULT) {
        Clear(pConvert, pSrc);
        Clear(pConvert, pDest);
        return NOERROR;
    }

    STDMETHOD(OnTransformComplete)(LPBYTE, LPDTSTransformColumnInfo, LPDTSTransformColumnInfo, IDTSDataConvert *) {
        return NOERROR;
    }

  private:
    HRESULT Put(IDTSDataConvert *pConvert, DTSColumnData *pTo, LPCWSTR pwzStart, LPCWSTR pwzEnd) {
        while (pwzStart < pwzEnd && *pwzStart == L' ') pwzStart++;
        ULONG cb = (pwzEnd - pwzStart) * sizeof(WCHAR);
        return pConvert->ConvertToBinding(DBTYPE_WSTR, cb, DBSTATUS_S_OK, (BYTE *)pwzStart, pTo->pDBBinding, pTo->pvData,
                                          pTo->pDBColumnInfo->dwFlags, pTo->pDBColumnInfo->ulColumnSize, m_eFlags);
    }

    static void Clear(IDTSDataConvert *pConvert, LPDTSTransformColumnInfo pRow) {
        for (ULONG i = 0; i < pRow->cColumns; i++)
            pConvert->ClearBindingData(pRow->rgColumnData[i].pDBBinding, pRow->rgColumnData[i].pvData, FALSE);
    }

    void Report(LPCWSTR pwzText) {
        BSTR bstrText = SysAllocString(pwzText);
        m_pErrors->Add(E_FAIL, 0, bstrText, NULL, NULL, 0);
        SysFreeString(bstrText);
    }

    WCHAR m_wchSeparator;
    DTSTransformFlags m_eFlags;
    IDTSErrorRecords *m_pErrors;
};

DTS_KIT_PLUGIN("split_name", "Splits a name in two", DTSClassFlag_RowIndependent, CSplitName)
