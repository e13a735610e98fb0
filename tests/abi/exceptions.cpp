// Throws from each place in turn, and checks what DTS_PLUGIN's proxy makes of it.
#include <cassert>
#include <stdexcept>
#include <string>

#include "dtspump.h"

static std::string throw_in;
static bool first_version_only;
static int calls, alive;

static HRESULT Reach(const char *place) {
    calls++;
    if (throw_in == place) throw std::runtime_error(place);
    if (throw_in == "a number" && std::string(place) == "Initialize") throw 7;
    return S_FALSE;
}

#define SLOT(name, ...) STDMETHODIMP name(__VA_ARGS__) override { return Reach(#name); }
typedef LPCDTSTransformColumnInfo In;
typedef LPDTSTransformColumnInfo Out;
typedef LPCDTSTransformColumnMetadata Metadata;

struct Thrower final : IDTSDataPumpTransform2, IDTSTransformDescription {
    ULONG references = 1;

    STDMETHODIMP QueryInterface(REFIID id, void **face) override {
        Reach("QueryInterface");
        if (first_version_only) return E_NOINTERFACE;
        if (id == IID_IDTSTransformDescription) *face = static_cast<IDTSTransformDescription *>(this);
        else *face = static_cast<IDTSDataPumpTransform2 *>(this);
        AddRef();
        return S_OK;
    }
    STDMETHODIMP_(ULONG) AddRef() override { return ++references; }
    STDMETHODIMP_(ULONG) Release() override {
        if (--references) return references;
        delete this;
        alive--;
        Reach("Release");
        return 0;
    }
    SLOT(Initialize, LPCOLESTR, VARIANT, LPBYTE *)
    SLOT(ValidateSchema, LPBYTE, In, In, IDTSDataConvert *, DTSTransformFlags)
    SLOT(AddVariable, LPBYTE, LPCOLESTR, BOOL, VARIANT)
    SLOT(Execute, LPBYTE, In, Out, IDTSDataConvert *, LPDTSTransformStatus)
    SLOT(OnRowComplete, LPBYTE, Out, Out, IDTSDataConvert *, DTSTransformStatus, HRESULT)
    SLOT(OnTransformComplete, LPBYTE, Out, Out, IDTSDataConvert *)
    SLOT(GetTransformServerInfo, BSTR *, LPDTSTransformPhaseEnum)
    SLOT(PreValidateSchema, Metadata, Metadata, DTSTransformFlags, DTSTransformPhaseEnum)
    SLOT(SetExtendedInfo, IUnknown *)
    SLOT(ProcessPhase, LPBYTE, In, Out, IDTSDataConvert *, LPCDTSTransformPhaseInfo, LPDTSTransformStatus)
    SLOT(SetExecuteThreadComplete, void)
    SLOT(GetVersion, const char **)
    SLOT(GetParameterNames, const char *const **, ULONG *)
    SLOT(DescribeColumns, LPBYTE, Metadata, Metadata, Metadata *)
    SLOT(IsRowIndependent, LPBYTE)
};

static HRESULT Create(IDTSDataPumpTransform **transform) {
    Reach("Create");
    *transform = new Thrower;
    alive++;
    return S_OK;
}

static const DTSPluginClass classes[] = {{"thrower", "", 0, Create}};
DTS_PLUGIN(classes)

static std::string TakeException() {
    BSTR wide = DTSGetPluginInfo()->pfnTakeException();
    std::string text(wide, wide + SysStringLen(wide));
    SysFreeString(wide);
    return text;
}

static HRESULT Make(const char *place, IDTSDataPumpTransform **transform) {
    throw_in = place;
    return DTSGetPluginInfo()->pfnCreateInstance(classes, transform);
}

template <class Face, class... Arguments>
static void CheckSlot(const char *name, REFIID id, HRESULT (Face::*slot)(Arguments...)) {
    IDTSDataPumpTransform *transform = nullptr;
    Face *face = nullptr;
    assert(Make("", &transform) == S_OK && transform->QueryInterface(id, (void **)&face) == S_OK);
    assert((face->*slot)(Arguments()...) == S_FALSE && TakeException().empty());

    throw_in = name;
    assert((face->*slot)(Arguments()...) == E_UNEXPECTED);
    assert(TakeException() == name && TakeException().empty());

    int before = calls;
    assert(transform->OnTransformComplete(nullptr, nullptr, nullptr, nullptr) == E_UNEXPECTED && calls == before);
    assert(face->Release() == 1 && transform->Release() == 0 && alive == 0);
}
#define CHECK_SLOT(face, name) CheckSlot(#name, IID_##face, &face::name)

int main() {
    CHECK_SLOT(IDTSDataPumpTransform, Initialize);
    CHECK_SLOT(IDTSDataPumpTransform, ValidateSchema);
    CHECK_SLOT(IDTSDataPumpTransform, AddVariable);
    CHECK_SLOT(IDTSDataPumpTransform, Execute);
    CHECK_SLOT(IDTSDataPumpTransform, OnRowComplete);
    CHECK_SLOT(IDTSDataPumpTransform, OnTransformComplete);
    CHECK_SLOT(IDTSDataPumpTransform2, GetTransformServerInfo);
    CHECK_SLOT(IDTSDataPumpTransform2, PreValidateSchema);
    CHECK_SLOT(IDTSDataPumpTransform2, SetExtendedInfo);
    CHECK_SLOT(IDTSDataPumpTransform2, ProcessPhase);
    CHECK_SLOT(IDTSDataPumpTransform2, SetExecuteThreadComplete);
    CHECK_SLOT(IDTSTransformDescription, GetVersion);
    CHECK_SLOT(IDTSTransformDescription, GetParameterNames);
    CHECK_SLOT(IDTSTransformDescription, DescribeColumns);
    CHECK_SLOT(IDTSTransformDescription, IsRowIndependent);

    IDTSDataPumpTransform *transform = nullptr;
    for (const char *place : {"Create", "QueryInterface"})
        assert(Make(place, &transform) == E_UNEXPECTED && !transform && TakeException() == place && alive == 0);
    assert(Make("Release", &transform) == S_OK && transform->Release() == 0 && TakeException() == "Release");

    // The proxy claims only the interfaces that the transform has.
    void *face = &transform;
    first_version_only = true;
    assert(Make("a number", &transform) == S_OK);
    assert(transform->QueryInterface(IID_IDTSDataPumpTransform2, &face) == E_NOINTERFACE && !face);
    assert(transform->QueryInterface(IID_IDTSTransformDescription, &face) == E_NOINTERFACE);
    assert(transform->Initialize(nullptr, VARIANT(), nullptr) == E_UNEXPECTED && !TakeException().empty());
    assert(transform->Release() == 0 && alive == 0);
}
