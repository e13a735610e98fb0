/* A customer's plugin: it keeps just the digits of a phone number, and wants ten of them. */
#include "dtspump_kit.h"

static DTSTransformStatus Row(DTSKit *kit) {
    DTSText text = DTSGetText(kit, 0);
    char *digits = DTSScratch(kit, text.length);
    size_t count = 0;
    if (!text.data || !digits) return DTSTransformStat_OK;
    for (size_t i = 0; i < text.length; i++) {
        if (text.data[i] >= '0' && text.data[i] <= '9') digits[count++] = text.data[i];
    }
    if (count != 10) return DTSFailRow(kit, "a phone number needs 10 digits");
    DTSSetText(kit, 0, digits, count);
    return DTSTransformStat_OK;
}

DTS_KIT_PLUGIN("digits", "Keeps the digits of a phone number", DTSClassFlag_RowIndependent, .row = Row)
