set_up() { cp "$PROJECT/plugins/phone-c/phone.c" .; }

debugged() {
    lines '#include "dtspump_kit.h"' 'static DTSTransformStatus Row(DTSKit *kit) { return *(volatile int *)0; }' \
        'DTS_KIT_PLUGIN("phone", "Crashes", 0, .row = Row)' > phone.c
    lines phone 555.010.4477 > in.csv
    lines '[[task]]' "source.file = 'in.csv'" "destination.file = 'out.csv'" "transform = [{ plugin = 'phone.c' }]" > job.toml
    (. "$1") > printed
    [ "$(grep -c 'Row (kit=.* at .*phone.c:2' printed)" = 2 ] || fail "$(cat printed)"
}
