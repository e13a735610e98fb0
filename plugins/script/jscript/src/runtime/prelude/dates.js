// Local time is UTC, so that the machine's time zone changes no result.
(host) => {
    "use strict";
    const Native = globalThis.Date;
    const { prototype, UTC, parse: parseWithZone } = Native;
    const { getTime, toUTCString } = prototype;

    for (const part of ["FullYear", "Month", "Date", "Day", "Hours", "Minutes", "Seconds", "Milliseconds"]) {
        prototype["get" + part] = prototype["getUTC" + part];
        if (part != "Day") prototype["set" + part] = prototype["setUTC" + part];
    }

    // Each format gets the words of "Sun, 09 Mar 2031 02:30:00 GMT".
    const printer = (format) => function () {
        return isNaN(getTime.call(this)) ? "Invalid Date" : format(toUTCString.call(this).split(/,? /), this);
    };
    const localDay = (date) => `${date.getUTCMonth() + 1}/${date.getUTCDate()}/${date.getUTCFullYear()}`;
    const localTime = (time, hour = parseInt(time, 10)) => `${hour % 12 || 12}${time.slice(2)} ${hour < 12 ? "AM" : "PM"}`;
    host.hide(prototype, {
        toString: printer(([weekday, day, month, year, time]) => `${weekday} ${month} ${+day} ${time} UTC ${year}`),
        toDateString: printer(([weekday, day, month, year]) => `${weekday} ${month} ${+day} ${year}`),
        toTimeString: printer((words) => `${words[4]} UTC`),
        toLocaleString: printer((words, date) => `${localDay(date)} ${localTime(words[4])}`),
        toLocaleDateString: printer((_, date) => localDay(date)),
        toLocaleTimeString: printer((words) => localTime(words[4])),
        getTimezoneOffset: () => 0,
        getYear() {
            const year = this.getUTCFullYear();
            return year >= 1900 && year < 2000 ? year - 1900 : year;
        },
        setYear(year) {
            return this.setUTCFullYear(year >= 0 && year < 100 ? year + 1900 : year);
        },
        getVarDate() {
            return new Date(this);
        },
    });

    const HAS_ZONE = /\d\s*Z\b|\b(?:GMT|UTC?|[ECMP][SD]T)\b|:\d\d(?:\.\d+)?\s*(?:[AP]M\s*)?[+-]\d\d/i;
    const DAY_IN_NUMBERS = /^\d\d?[/.-]\d\d?[/.-]\d{2,4}/;
    const ISO = /^(?:[+-]\d\d)?\d{4}(?:-\d\d){0,2}(T\d.*)?$/;
    function parse(text) {
        text = String(text).trim();
        if (HAS_ZONE.test(text)) {
            return parseWithZone(text.replace(DAY_IN_NUMBERS, (day) => new Native(host.parseDate(day)).toDateString()));
        }
        const iso = ISO.exec(text);
        if (iso) return parseWithZone(iso[1] ? text + "Z" : text);
        // Text with no name of a month is for the locale alone: QuickJS would put the month first.
        return host.parseDate(text) ?? (/[a-z]{3}/i.test(text) ? parseWithZone(text + " GMT") : NaN);
    }

    // `$form` is what a column's value has beyond a Date. See values.rs.
    const withForm = (date, value) => Object.defineProperty(date, "$form", { value });
    function Date(...parts) {
        if (!new.target) return new Native().toString();
        const first = host.kindOf(parts[0]) || parts[0] instanceof String ? parts[0].valueOf() : parts[0];
        if (parts.length > 1) parts = [UTC(...parts)];
        else if (parts.length == 1) parts = [typeof first == "string" ? parse(first) : first];
        const date = Reflect.construct(Native, parts, new.target);
        return first instanceof Native && first.$form ? withForm(date, first.$form) : date;
    }
    Date.prototype = prototype;
    host.hide(prototype, { constructor: Date });
    host.hide(Date, { UTC, parse, now: Native.now });
    globalThis.Date = Date;

    $dts.newDate = (time, form) => (form ? withForm(new Native(time), form) : new Native(time));
    $dts.timeOf = (date) => getTime.call(date);
}
