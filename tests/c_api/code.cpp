// The program's own classes and objects, and the switches for plugins.
#include <dtspump.h>

#include <atomic>
#include <mutex>
#include <set>
#include <thread>

#include "support.h"

DTSPUMP_DECLARE_PLUGIN(phone_plugin);
DTSPUMP_DECLARE_PLUGIN(mask_plugin);
DTSPUMP_DECLARE_PLUGIN(ask_plugin);

static string through(const string &plugin, const string &more = "") {
    return "max_errors = 9\ntransform = [{ plugin = '" + plugin + "', columns = ['word']" + more + " }]";
}

CASE(several_plugins_are_linked_into_one_program) {
    Job job("transform = [{ plugin = 'phone', columns = ['word'] },\n"
            "             { plugin = 'mask', source = ['word'], destination = ['masked'] }]");
    dtspump_job_link(job, phone_plugin());
    dtspump_job_link(job, mask_plugin());
    SUCCEEDS(job.words({"555.010.4477"}).collect().run());
    SAME(join(job.rows), "(555) 010-4477|********4477");
}

CASE(compiling_and_searching_are_off_until_asked_for) {
    setenv("DTSPUMP_PLUGIN_PATH", getenv("PLUGINS"), 1);
    const std::pair<string, void (*)(dtspump_job *, int)> switches[] = {
        {string(getenv("PROJECT")) + "/plugins/phone-c/phone.c", dtspump_job_compile_plugins},
        {"customer", dtspump_job_search_plugins}};
    for (const auto &[plugin, allow] : switches) {
        Job off(through(plugin)), on(through(plugin));
        CHECK(FAILS(off.words({}).collect().run(), PLUGIN, "")->error->plugin);
        allow(on, 1);
        CHECK(SUCCEEDS(on.words({"555.010.4477", "1"}).collect().run())->tasks[0]->rows_failed == 1);
    }
}

static int describe(void *, dtspump_call *call, const dtspump_value *arguments, size_t count) {
    Strings parts;
    for (size_t i = 0; i < count; i++) parts.push_back(show(arguments[i]));
    if (parts[0] == "stop") return DTSPUMP_STOP;
    if (parts[0] == "bad") return dtspump_fail(call, "no such word");
    return dtspump_return(call, dtspump_text(("<" + join(parts, ",") + ">").c_str()));
}

static const dtspump_function describer[] = {{"Describe", 1, 4, describe}};

CASE(scripts_and_plugins_call_the_programs_functions) {
    write_file("ask.vbs", "Function Main()\nDTSDestination(1) = shop.DESCRIBE(DTSSource(1), 2, True, Null)\nMain = 1\nEnd Function");
    write_file("ask.js", "function Main() { DTSDestination(1) = Shop.Describe(DTSSource(1), 2, true, null); return 1 }");
    for (const string plugin : {"ask.vbs", "ask.js", "ask"}) {
        Job job(through(plugin));
        dtspump_job_link(job, ask_plugin());
        dtspump_job_functions(job, "Shop", describer, 1, nullptr);
        SUCCEEDS(job.words({"é", "bad"}).collect().listen().run());
        SAME(join(job.rows), plugin == "ask" ? "<é>" : "<é,i2,b1,NULL>");
        HAS(join(job.events), "no such word");
    }
    Job stopped("transform = [{ plugin = 'ask.vbs', columns = ['word'] }]");
    dtspump_job_functions(stopped, "Shop", describer, 1, nullptr);
    FAILS(stopped.words({"stop"}).collect().run(), CANCELLED, "");
    for (const char *name : {"DTSLookups", "two words", ""}) {
        Job job;
        dtspump_job_functions(job, name, describer, 1, nullptr);
        FAILS(job.run(), PACKAGE, "cannot be the name of an object");
    }
}

struct Counter {
    std::mutex mutex;
    std::set<std::thread::id> threads;
    int64_t count = 0;
};

static int next(void *context, dtspump_call *call, const dtspump_value *, size_t) {
    Counter &counter = *static_cast<Counter *>(context);
    const std::lock_guard<std::mutex> lock(counter.mutex);
    counter.threads.insert(std::this_thread::get_id());
    return dtspump_return(call, dtspump_int(counter.count++));
}

CASE(a_script_that_uses_an_object_gets_its_rows_in_order) {
    const char *scripts[][3] = {
        {"n.vbs", "Ids", "Function Main()\nDTSDestination(\"word\") = Ids.abs(1)\nMain = DTSTransformStat_OK\nEnd Function"},
        {"n.js", "Ids", "function Main() { DTSDestination('word') = Ids.abs(1); return DTSTransformStat_OK }"},
        {"n.js", "Math", "function Main() { DTSDestination('word') = Math.abs(1); return DTSTransformStat_OK }"}};
    const dtspump_function functions[] = {{"abs", 1, 1, next}};
    for (const auto &[file, object, text] : scripts) {
        write_file(file, text);
        Counter counter;
        Job job(through(file));
        dtspump_job_threads(job, 4);
        dtspump_job_functions(job, object, functions, 1, &counter);
        SUCCEEDS(job.words(Strings(6000, string(400, 'x'))).collect().run());
        CHECK(counter.threads.size() == 1 && job.rows.size() == 6000);
        for (size_t i = 0; i < job.rows.size(); i++) SAME(job.rows[i], std::to_string(i));
    }
}

static std::atomic<int> answers_alive;

struct Answer final : IDispatch {
    ULONG references = 1;
    STDMETHODIMP QueryInterface(REFIID id, void **face) override {
        *face = id == IID_IUnknown || id == IID_IDispatch ? this : nullptr;
        return *face ? (AddRef(), S_OK) : E_NOINTERFACE;
    }
    STDMETHODIMP_(ULONG) AddRef() override { return ++references; }
    STDMETHODIMP_(ULONG) Release() override { return --references ? references : (delete this, answers_alive--, 0); }
    STDMETHODIMP GetTypeInfoCount(UINT *) override { return E_NOTIMPL; }
    STDMETHODIMP GetTypeInfo(UINT, LCID, ITypeInfo **) override { return E_NOTIMPL; }
    STDMETHODIMP GetIDsOfNames(REFIID, LPOLESTR *, UINT, LCID, DISPID *id) override { return *id = 1, S_OK; }
    STDMETHODIMP Invoke(DISPID, REFIID, LCID, WORD, DISPPARAMS *, VARIANT *result, EXCEPINFO *, UINT *) override {
        return V_VT(result) = VT_I4, V_I4(result) = 42, S_OK;
    }
};

CASE(a_raw_object_is_used_and_released) {
    write_file("ask.vbs", "Function Main()\nDTSDestination(1) = Oracle.Anything\nMain = 1\nEnd Function");
    Job job(through("ask.vbs"));
    dtspump_job_object(job, "Oracle", [](void *) -> IDispatch * { return answers_alive++, new Answer; }, nullptr);
    dtspump_job_object(job, "Nobody", [](void *) -> IDispatch * { return nullptr; }, nullptr);
    SUCCEEDS(job.words({"a"}).collect().run());
    CHECK(join(job.rows) == "42" && answers_alive == 0);
}
