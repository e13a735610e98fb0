# The tests share the machine with many others.
dtspump() { command dtspump "$@" --time-limit 60; }

set_up() {
    cp "$PROJECT/plugins/phone-c/phone.c" .
    lines 'Function Main()' 'DTSDestination(1) = Trim(DTSSource(1))' 'Main = DTSTransformStat_OK' 'End Function' > clean.vbs
    lines name Alder > in.csv
    lines '[[task]]' "source.file = 'in.csv'" "destination.file = 'out.csv'" \
        "transform = [{ plugin = 'clean.vbs', columns = ['name'] }]" > nightly.toml
    cat > shout.c <<'END'
#include "dtspump_kit.h"

/* It forgets the room for its mark. */
static DTSTransformStatus Row(DTSKit *kit) {
    DTSText text = DTSGetText(kit, 0);
    const DTSColumnData *to = kit->destination->rgColumnData;
    if (!text.data) return DTSTransformStat_OK;
    if (text.length > to->pDBBinding->cbMaxLen) return DTSFailRow(kit, "it is too long");
    DTSSetText(kit, 0, text.data, text.length);
    to->pvData[to->pDBBinding->obValue + text.length] = '!';
    return DTSTransformStat_OK;
}
static void Start(DTSKit *kit) { DTSExpectColumns(kit, 1, 1); }
DTS_KIT_PLUGIN("shout", "Adds a mark", 0, .start = Start, .row = Row)
END
}

findings() { exits 1 dtspump plugin check shout.c; }

report() { exits 1 dtspump plugin check shout.c --json; }
