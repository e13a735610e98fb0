// Hides all but the last `keep` characters of a column. Make Row do your own job.
// include/dtspump_kit_cpp.h describes the base class.
#include <algorithm>

#include "dtspump_kit.h"

class Mask final : public dts::Transform {
    const char *Version() const override { return "0.1.0"; }

    const char *const *Parameters() const override {
        static const char *const names[] = {"keep", nullptr};
        return names;
    }

    void Start() override {
        keep = IntParameter("keep", 4);
        if (keep < 0) FailTask("`keep` is 0 or more");
        ExpectColumns(1, 1);
    }

    DTSTransformStatus Row() override {
        if (!Get(0, text)) return DTSTransformStat_OK; // NULL stays NULL

        // Text is UTF-8, in which the later bytes of a character are 10xxxxxx.
        auto starts_character = [](char byte) { return (byte & 0xC0) != 0x80; };
        auto tail = text.end();
        for (LONGLONG kept = 0; kept < keep && tail != text.begin();) kept += starts_character(*--tail);
        text.replace(text.begin(), tail, std::count_if(text.begin(), tail, starts_character), '*');
        SetText(0, text);
        return DTSTransformStat_OK;
    }

    LONGLONG keep = 0;
    std::string text; // a member, so that its memory serves every row
};

// Take out DTSClassFlag_RowIndependent if a row's result comes to depend on earlier rows.
DTS_KIT_PLUGIN("@NAME@", "Hides all but the last characters", DTSClassFlag_RowIndependent, Mask)
