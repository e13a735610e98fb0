/* Tries the header's inline helpers. It compiles as C and as C++, and exits with 0 if all is well. */
#include <assert.h>

#include "dtspump.h"

static int references = 1;

#ifdef __cplusplus
struct Counted : IUnknown {
    STDMETHODIMP QueryInterface(REFIID, void **) override { return E_NOINTERFACE; }
    STDMETHODIMP_(ULONG) AddRef() override { return ++references; }
    STDMETHODIMP_(ULONG) Release() override { return --references; }
};
static Counted counted;
#define ID(id) id
#else
static ULONG AddRef(IUnknown *self) { return (void)self, ++references; }
static ULONG Release(IUnknown *self) { return (void)self, --references; }
static const IUnknownVtbl vtable = {NULL, AddRef, Release};
static IUnknown counted = {&vtable};
#define ID(id) &id
#endif

static void results_and_ids(void) {
    assert(MAKE_HRESULT(SEVERITY_ERROR, FACILITY_ITF, 0xE03) == DB_E_SCHEMAVIOLATION);
    assert(FAILED(E_FAIL) && SUCCEEDED(S_FALSE) && SUCCEEDED(DB_S_ERRORSOCCURRED));
    assert(IsEqualIID(ID(IID_IUnknown), ID(IID_IUnknown)) && !IsEqualIID(ID(IID_IUnknown), ID(IID_NULL)));
}

static void wide_text(void) {
    WCHAR name[32];
    wchar_t native[8];
    assert(wcscat(wcscpy(name, OLESTR("DTS")), OLESTR("Lookups")) == name);
    assert(wcslen(name) == 10 && wcscmp(name, wzDTSLookups) == 0);
    assert(wcscmp(name, OLESTR("DTS")) > 0 && wcscmp(OLESTR("a"), OLESTR("\uFFFD")) < 0);
    assert(wcscmp(wzDTSErrorRecords, OLESTR("DTSErrorRecords")) == 0);
    assert(wcscmp(wzDTSGlobalVariables, OLESTR("DTSGlobalVariables")) == 0);
    assert(wcslen(wcscat(wcscpy(native, L"ab"), L"c")) == 3 && wcscmp(native, L"abc") == 0);
}

static void utf8_gives(const char *bytes, LPCOLESTR expected) {
    BSTR text = DTSAllocStringUtf8(bytes);
    assert(wcscmp(text, expected) == 0 && SysStringLen(text) == wcslen(expected));
    SysFreeString(text);
}

static void strings(void) {
    BSTR text = SysAllocStringLen(OLESTR("a\0bc"), 3);
    assert(SysStringLen(text) == 3 && ((UINT *)text)[-1] == 6 && text[2] == 'b' && text[3] == 0);
    SysFreeString(text);
    assert(!SysAllocString(NULL) && SysStringLen(NULL) == 0 && !SysAllocStringLen(NULL, 0x80000000u));
    SysFreeString(NULL);

    utf8_gives("", OLESTR(""));
    utf8_gives("a\xC3\xA9\xE2\x82\xAC\xF0\x9F\x98\x80", OLESTR("a\u00E9\u20AC\U0001F600"));
    utf8_gives("caf\xE9!\x80\xC0\x80\xED\xA0\x80\xF0\x9F", OLESTR("caf\uFFFD!\uFFFD\uFFFD\uFFFD\uFFFD"));
}

static void arrays_of_variants(void) {
    VARIANT item, list, copy;
    LONG index = 1, bound = 0;
    VariantInit(&item), VariantInit(&list), VariantInit(&copy);
    V_VT(&list) = VT_ARRAY | VT_VARIANT;
    V_ARRAY(&list) = SafeArrayCreateVector(VT_VARIANT, 1, 2);

    V_VT(&item) = VT_UNKNOWN, V_UNKNOWN(&item) = &counted;
    assert(SafeArrayPutElement(V_ARRAY(&list), &index, &item) == S_OK && references == 2);
    V_VT(&item) = VT_BSTR, V_BSTR(&item) = SysAllocString(OLESTR("two"));
    index = 2;
    assert(SafeArrayPutElement(V_ARRAY(&list), &index, &item) == S_OK);
    assert(VariantCopy(&item, &item) == S_OK && SysStringLen(V_BSTR(&item)) == 3);
    assert(VariantClear(&item) == S_OK && V_VT(&item) == VT_EMPTY);

    assert(VariantCopy(&copy, &list) == S_OK && references == 3);
    assert(VariantClear(&list) == S_OK && references == 2);
    assert(SafeArrayGetLBound(V_ARRAY(&copy), 1, &bound) == S_OK && bound == 1);
    assert(SafeArrayGetUBound(V_ARRAY(&copy), 1, &bound) == S_OK && bound == 2);
    assert(SafeArrayGetElement(V_ARRAY(&copy), &index, &item) == S_OK);
    assert(wcscmp(V_BSTR(&item), OLESTR("two")) == 0 && VariantClear(&item) == S_OK);
    for (index = 0; index <= 3; index += 3)
        assert(SafeArrayGetElement(V_ARRAY(&copy), &index, &item) == DISP_E_BADINDEX);
    assert(VariantClear(&copy) == S_OK && references == 1);
}

static void arrays_of_bytes(void) {
    SAFEARRAYBOUND bounds = {3, 0};
    SAFEARRAY *bytes = SafeArrayCreate(VT_UI1, 1, &bounds), *copy = NULL;
    void *data = NULL;
    LONG index = 2;
    BYTE last = 0;
    assert(!SafeArrayCreate(VT_UI1, 2, &bounds) && !SafeArrayCreate(VT_I4, 1, &bounds));
    assert(SafeArrayGetDim(bytes) == 1 && SafeArrayGetElemsize(bytes) == 1);
    assert(SafeArrayAccessData(bytes, &data) == S_OK && SafeArrayDestroy(bytes) == DISP_E_ARRAYISLOCKED);
    memcpy(data, "abc", 3);
    assert(SafeArrayUnaccessData(bytes) == S_OK && SafeArrayUnaccessData(bytes) == E_UNEXPECTED);
    assert(SafeArrayCopy(bytes, &copy) == S_OK && SafeArrayDestroy(bytes) == S_OK);
    assert(SafeArrayGetElement(copy, &index, &last) == S_OK && last == 'c');
    assert(SafeArrayDestroy(copy) == S_OK);
}

int main(void) {
    results_and_ids();
    wide_text();
    strings();
    arrays_of_variants();
    arrays_of_bytes();
    return 0;
}
