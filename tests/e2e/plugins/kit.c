/* Writes each count with a unit, as wide as the count says, and then their total. */
#include "dtspump_kit.h"

typedef struct {
    const char *unit;
    ULONG from, to;
    LONGLONG total;
} State;

static void Start(DTSKit *kit) {
    State *state = kit->state;
    state->unit = DTSTextParameter(kit, "unit", "");
    state->from = DTSSourceIndex(kit, "count");
    state->to = (ULONG)DTSIntParameter(kit, "column", 1);
}

static DTSTransformStatus Row(DTSKit *kit) {
    State *state = kit->state;
    LONGLONG count;
    DTSCopy(kit, 0, 0);
    if (!DTSGetInt(kit, state->from, &count)) return DTSTransformStat_OK;
    if (count < 0) return DTSFailRow(kit, "%d is negative", (int)count);
    state->total += count;
    DTSSetFormat(kit, state->to, "%*d %s", count > 9 ? (int)count : 1, (int)count, state->unit);
    return DTSTransformStat_OK;
}

static DTSTransformStatus Footer(DTSKit *kit) {
    DTSSetText(kit, 0, "total", 5);
    DTSSetInt(kit, 1, ((State *)kit->state)->total);
    return DTSTransformStat_OK;
}

static void Stop(DTSKit *kit) { DTSLog(kit, DTSLogLevel_Info, "stopped"); }

static const char *const parameters[] = {"unit", "column", NULL};

DTS_KIT_PLUGIN("kit", "Uses the helpers", 0, .start = Start, .row = Row, .stop = Stop, .phase = Footer,
               .phases = DTSTransformPhase_PostSourceData, .state_size = sizeof(State), .parameters = parameters,
               .version = "1.2")
