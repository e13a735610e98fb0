/* Hides all but the last `keep` characters of a column. Make Row do your own job.
 * include/dtspump_kit.h describes every helper. */
#include "dtspump_kit.h"

typedef struct {
    LONGLONG keep;
} State;

static void Start(DTSKit *kit) {
    State *state = kit->state;
    state->keep = DTSIntParameter(kit, "keep", 4);
    if (state->keep < 0) DTSFailTask(kit, "`keep` is 0 or more");
    DTSExpectColumns(kit, 1, 1);
}

static DTSTransformStatus Row(DTSKit *kit) {
    const State *state = kit->state;
    DTSText text = DTSGetText(kit, 0);
    char *out = DTSScratch(kit, text.length);
    if (!text.data || !out) return DTSTransformStat_OK; /* NULL stays NULL */

    /* Text is UTF-8, in which the later bytes of a character are 10xxxxxx. */
    size_t start = text.length;
    LONGLONG kept = 0;
    for (size_t i = text.length; i-- > 0;) {
        int is_first_byte = (text.data[i] & 0xC0) != 0x80;
        if (kept < state->keep) {
            out[--start] = text.data[i];
            kept += is_first_byte;
        } else if (is_first_byte) {
            out[--start] = '*';
        }
    }
    DTSSetText(kit, 0, out + start, text.length - start);
    return DTSTransformStat_OK;
}

static const char *const parameters[] = {"keep", NULL};

/* Take out DTSClassFlag_RowIndependent if a row's result comes to depend on earlier rows. */
DTS_KIT_PLUGIN("@NAME@", "Hides all but the last characters", DTSClassFlag_RowIndependent, .start = Start,
               .row = Row, .state_size = sizeof(State), .parameters = parameters, .version = "0.1.0")
