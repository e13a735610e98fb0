// Splits "SURNAME, GIVEN NAME" into two columns. This is the source as ATL and DTS 2000 want it. It does not
// build here: split_name.cpp is its port.
#include "stdafx.h"
#include <oledb.h>
#include "dtspump.h"
#include "SplitName.h"

#define CELL(type, pColumn, part) (*(type *)((pColumn)->pvData + (pColumn)->pDBBinding->part))

class ATL_NO_VTABLE CSplitName : public CComObjectRootEx<CComMultiThreadModel>,
                                 public CComCoClass<CSplitName, &CLSID_SplitName>,
                                 public IDispatchImpl<ISplitName, &IID_ISplitName, &LIBID_NamesLib>,
                                 public IDTSDataPumpTransform {
  public:
    DECLARE_REGISTRY_RESOURCEID(IDR_SPLITNAME)
    BEGIN_COM_MAP(CSplitName)
        COM_INTERFACE_ENTRY(ISplitName)
        COM_INTERFACE_ENTRY(IDispatch)
        COM_INTERFACE_ENTRY(IDTSDataPumpTransform)
    END_COM_MAP()

    CSplitName() : m_wchSeparator(L','), m_eFlags(0) {}

    STDMETHOD(put_Separator)(BSTR bstrValue) {
        if (SysStringLen(bstrValue) != 1) return E_INVALIDARG;
        m_wchSeparator = bstrValue[0];
        return NOERROR;
    }

    STDMETHOD(Initialize)(LPCOLESTR, VARIANT, LPBYTE *) { return NOERROR; }

    STDMETHOD(AddVariable)(LPBYTE, LPCOLESTR pwzName, BOOL, VARIANT varValue) {
        if (wcscmp(pwzName, wzDTSErrorRecords)) return NOERROR;
        return V_DISPATCH(&varValue)->QueryInterface(IID_IDTSErrorRecords, (void **)&m_pErrors);
    }

    STDMETHOD(ValidateSchema)(LPBYTE, LPCDTSTransformColumnInfo pSrc, LPCDTSTransformColumnInfo pDest,
                              IDTSDataConvert *, DTSTransformFlags eFlags) {
        m_eFlags = eFlags;
        if (pSrc->cColumns == 1 && pDest->cColumns == 2 && pSrc->rgColumnData[0].pDBColumnInfo->wType == DBTYPE_WSTR)
            return NOERROR;
        Report(L"SplitName reads one column of Unicode text and writes two");
        return DB_E_SCHEMAVIOLATION;
    }

    STDMETHOD(Execute)(LPBYTE, LPCDTSTransformColumnInfo pSrc, LPDTSTransformColumnInfo pDest,
                       IDTSDataConvert *pConvert, LPDTSTransformStatus peStatus) {
        const DTSColumnData *pFrom = &pSrc->rgColumnData[0];
        *peStatus = DTSTransformStat_OK;
        if (CELL(unsigned long, pFrom, obStatus) == DBSTATUS_S_ISNULL) {
            CELL(unsigned long, &pDest->rgColumnData[0], obStatus) = DBSTATUS_S_ISNULL;
            CELL(unsigned long, &pDest->rgColumnData[1], obStatus) = DBSTATUS_S_ISNULL;
            return NOERROR;
        }
        const wchar_t *pwzName = pFrom->pDBBinding->wType & DBTYPE_BYREF ? CELL(wchar_t *, pFrom, obValue)
                                                                         : &CELL(wchar_t, pFrom, obValue);
        const wchar_t *pwzEnd = pwzName + CELL(unsigned long, pFrom, obLength) / sizeof(wchar_t);
        const wchar_t *pwzMark = wcschr(pwzName, m_wchSeparator);
        if (!pwzMark) {
            Report(L"the name has no separator");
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
        unsigned long cb = (pwzEnd - pwzStart) * sizeof(wchar_t);
        return pConvert->ConvertToBinding(DBTYPE_WSTR, cb, DBSTATUS_S_OK, (BYTE *)pwzStart, pTo->pDBBinding, pTo->pvData,
                                          pTo->pDBColumnInfo->dwFlags, pTo->pDBColumnInfo->ulColumnSize, m_eFlags);
    }

    static void Clear(IDTSDataConvert *pConvert, LPDTSTransformColumnInfo pRow) {
        for (unsigned long i = 0; i < pRow->cColumns; i++)
            pConvert->ClearBindingData(pRow->rgColumnData[i].pDBBinding, pRow->rgColumnData[i].pvData, FALSE);
    }

    void Report(LPCWSTR pwzText) {
        m_pErrors->Add(E_FAIL, 0, CComBSTR(pwzText), NULL, NULL, 0);
    }

    wchar_t m_wchSeparator;
    DTSTransformFlags m_eFlags;
    CComPtr<IDTSErrorRecords> m_pErrors;
};
