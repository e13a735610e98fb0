//! How dates and numbers are written in the common Windows locales.

use crate::{Fault, Result};

/// The conventions of one locale. The machine's own settings are never read.
#[derive(Clone, Copy, Debug)]
pub struct Locale {
    /// The locale's name, such as `en-GB`; empty when none was chosen.
    pub name: &'static str,
    /// The locale's Windows number (LCID).
    pub id: i32,
    /// The mark before the decimals.
    pub decimal_point: u8,
    /// The mark between thousands.
    pub thousands: char,
    /// The currency symbol.
    pub currency: &'static str,
    /// The layouts of a positive and a negative amount, with `$` for the symbol and `n` for the digits.
    pub currency_layouts: [&'static str; 2],
    /// The first day of the week, from 1 for Sunday.
    pub first_weekday: i8,
    /// Whether week 1 is the first with four days in the year, and not the one with 1 January.
    pub iso_weeks: bool,
    pub(crate) date_order: DateOrder,
    pub(crate) short_date: &'static str,
    pub(crate) long_date: &'static str,
    pub(crate) long_time: &'static str,
    names: &'static Names,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DateOrder {
    MonthDayYear,
    DayMonthYear,
    YearMonthDay,
}

/// Lists of names with spaces between them.
#[derive(Debug)]
struct Names {
    months: &'static str,
    short_months: &'static str,
    weekdays: &'static str,
    short_weekdays: &'static str,
}

impl Locale {
    /// US English, except that text which other locales read differently is an error.
    pub fn unspecified() -> &'static Self {
        &Self { name: "", ..US }
    }

    /// US English, in which date literals are written.
    pub fn us_english() -> &'static Self {
        &US
    }

    /// The locale with this name (`de-DE`, `de_de` or `de`) or Windows number (`1031`).
    pub fn find(name: &str) -> Result<&'static Self> {
        let wanted = name.trim().replace('_', "-");
        let matches = |locale: &&Self| {
            locale.name.eq_ignore_ascii_case(&wanted)
                || locale.name[..2].eq_ignore_ascii_case(&wanted)
                || wanted.parse() == Ok(locale.id)
        };
        LOCALES.iter().find(matches).ok_or_else(|| {
            let names = LOCALES.iter().map(|locale| locale.name).collect::<Vec<_>>().join(", ");
            Fault::UnsupportedLocale.refusal(format_args!("there is no locale {name:?}; use one of {names}"))
        })
    }

    /// Whether the package or the script chose the locale.
    pub fn is_specified(&self) -> bool {
        !self.name.is_empty()
    }

    /// The name of a month, from 1 to 12.
    pub fn month_name(&self, month: i8, abbreviated: bool) -> &'static str {
        nth_name(if abbreviated { self.names.short_months } else { self.names.months }, month)
    }

    /// The name of a weekday, from 1 for Sunday to 7.
    pub fn weekday_name(&self, weekday: i8, abbreviated: bool) -> &'static str {
        nth_name(if abbreviated { self.names.short_weekdays } else { self.names.weekdays }, weekday)
    }

    /// The number of the month with this name, in the locale's language or in English.
    pub(crate) fn find_month(&self, word: &str) -> Option<i32> {
        let small = |text: &'static str| text.trim_end_matches('.').chars().flat_map(char::to_lowercase);
        let is_word = |name| small(name).eq(word.chars().flat_map(char::to_lowercase));
        let lists = [self.names.short_months, self.names.months, ENGLISH.months, ENGLISH.short_months];
        lists.iter().find_map(|list| list.split(' ').position(is_word)).map(|index| index as i32 + 1)
    }
}

fn nth_name(list: &'static str, number: i8) -> &'static str {
    list.split_ascii_whitespace().nth((number as usize).wrapping_sub(1)).unwrap_or_default()
}

const US: Locale = Locale {
    name: "en-US",
    id: 1033,
    decimal_point: b'.',
    thousands: ',',
    currency: "$",
    currency_layouts: ["$n", "($n)"],
    first_weekday: 1,
    iso_weeks: false,
    date_order: DateOrder::MonthDayYear,
    short_date: "%m/%d/%y",
    long_date: "%A, %B %d, %y",
    long_time: "%i:%N:%S %p",
    names: &ENGLISH,
};

const BRITAIN: Locale = Locale {
    name: "en-GB",
    id: 2057,
    currency: "£",
    currency_layouts: ["$n", "-$n"],
    first_weekday: 2,
    iso_weeks: true,
    date_order: DateOrder::DayMonthYear,
    short_date: "%D/%M/%y",
    long_date: "%D %B %y",
    long_time: "%H:%N:%S",
    ..US
};

const GERMANY: Locale = Locale {
    name: "de-DE",
    id: 1031,
    decimal_point: b',',
    thousands: '.',
    currency: "€",
    currency_layouts: ["n $", "-n $"],
    short_date: "%D.%M.%y",
    long_date: "%A, %d. %B %y",
    names: &GERMAN,
    ..BRITAIN
};

const FRANCE: Locale = Locale {
    name: "fr-FR",
    id: 1036,
    thousands: '\u{a0}',
    short_date: "%D/%M/%y",
    long_date: "%A %d %B %y",
    names: &FRENCH,
    ..GERMANY
};

const SPAIN: Locale = Locale {
    name: "es-ES",
    id: 3082,
    thousands: '.',
    long_date: "%A, %d de %B de %y",
    long_time: "%h:%N:%S",
    names: &SPANISH,
    ..FRANCE
};

const JAPAN: Locale = Locale {
    name: "ja-JP",
    id: 1041,
    currency: "¥",
    currency_layouts: ["$n", "-$n"],
    date_order: DateOrder::YearMonthDay,
    short_date: "%y/%M/%D",
    long_date: "%y年%m月%d日",
    long_time: "%h:%N:%S",
    names: &JAPANESE,
    ..US
};

/// The known locales. The first of each language is the one that its bare name means.
#[rustfmt::skip]
static LOCALES: &[Locale] = &[
    US, BRITAIN, GERMANY, FRANCE, SPAIN, JAPAN,
    Locale { name: "en-AU", id: 3081, currency: "$", iso_weeks: false, short_date: "%d/%M/%y",
        long_date: "%A, %d %B %y", long_time: US.long_time, ..BRITAIN },
    Locale { name: "en-CA", id: 4105, currency_layouts: ["$n", "-$n"], date_order: DateOrder::YearMonthDay,
        short_date: "%y-%M-%D", long_date: "%B %d, %y", ..US },
    Locale { name: "en-IE", id: 6153, currency: "€", ..BRITAIN },
    Locale { name: "en-NZ", id: 5129, currency: "$", iso_weeks: false, short_date: "%d/%M/%y",
        long_date: "%A, %d %B %y", long_time: US.long_time, ..BRITAIN },
    Locale { name: "de-AT", id: 3079, currency_layouts: ["$ n", "-$ n"], ..GERMANY },
    Locale { name: "de-CH", id: 2055, decimal_point: b'.', thousands: '\'', currency: "CHF",
        currency_layouts: ["$ n", "$-n"], ..GERMANY },
    Locale { name: "fr-CA", id: 3084, currency: "$", currency_layouts: ["n $", "(n $)"], first_weekday: 1,
        iso_weeks: false, date_order: DateOrder::YearMonthDay, short_date: "%y-%M-%D", long_date: "%d %B %y",
        ..FRANCE },
    Locale { name: "es-MX", id: 2058, decimal_point: b'.', thousands: ',', currency: "$",
        currency_layouts: ["$n", "-$n"], first_weekday: 1, iso_weeks: false, ..SPAIN },
    Locale { name: "it-IT", id: 1040, thousands: '.', names: &ITALIAN, ..FRANCE },
    Locale { name: "nl-NL", id: 1043, thousands: '.', currency_layouts: ["$ n", "$ -n"],
        short_date: "%d-%m-%y", names: &DUTCH, ..FRANCE },
    Locale { name: "pt-BR", id: 1046, currency: "R$", currency_layouts: ["$ n", "-$ n"], first_weekday: 1,
        iso_weeks: false, long_time: "%H:%N:%S", names: &PORTUGUESE, ..SPAIN },
    Locale { name: "pt-PT", id: 2070, long_date: "%d de %B de %y", names: &PORTUGUESE, ..FRANCE },
    Locale { name: "sv-SE", id: 1053, currency: "kr", date_order: DateOrder::YearMonthDay,
        short_date: "%y-%M-%D", long_date: "%d %B %y", names: &SWEDISH, ..FRANCE },
    Locale { name: "da-DK", id: 1030, currency: "kr.", short_date: "%D-%M-%y", long_date: "%d. %B %y",
        names: &DANISH, ..GERMANY },
    Locale { name: "nb-NO", id: 1044, thousands: '\u{a0}', currency: "kr", currency_layouts: ["$ n", "$ -n"],
        long_date: "%A %d. %B %y", names: &NORWEGIAN, ..GERMANY },
    Locale { name: "zh-CN", id: 2052, currency_layouts: ["$n", "$-n"], first_weekday: 2,
        short_date: "%y/%m/%d", names: &CHINESE, ..JAPAN },
];

const ENGLISH: Names = Names {
    months: "January February March April May June July August September October November December",
    short_months: "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec",
    weekdays: "Sunday Monday Tuesday Wednesday Thursday Friday Saturday",
    short_weekdays: "Sun Mon Tue Wed Thu Fri Sat",
};

const GERMAN: Names = Names {
    months: "Januar Februar März April Mai Juni Juli August September Oktober November Dezember",
    short_months: "Jan Feb Mrz Apr Mai Jun Jul Aug Sep Okt Nov Dez",
    weekdays: "Sonntag Montag Dienstag Mittwoch Donnerstag Freitag Samstag",
    short_weekdays: "So Mo Di Mi Do Fr Sa",
};

const FRENCH: Names = Names {
    months: "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    short_months: "janv. févr. mars avr. mai juin juil. août sept. oct. nov. déc.",
    weekdays: "dimanche lundi mardi mercredi jeudi vendredi samedi",
    short_weekdays: "dim. lun. mar. mer. jeu. ven. sam.",
};

const SPANISH: Names = Names {
    months: "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    short_months: "ene feb mar abr may jun jul ago sep oct nov dic",
    weekdays: "domingo lunes martes miércoles jueves viernes sábado",
    short_weekdays: "dom lun mar mié jue vie sáb",
};

const ITALIAN: Names = Names {
    months: "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
    short_months: "gen feb mar apr mag giu lug ago set ott nov dic",
    weekdays: "domenica lunedì martedì mercoledì giovedì venerdì sabato",
    short_weekdays: "dom lun mar mer gio ven sab",
};

const DUTCH: Names = Names {
    months: "januari februari maart april mei juni juli augustus september oktober november december",
    short_months: "jan feb mrt apr mei jun jul aug sep okt nov dec",
    weekdays: "zondag maandag dinsdag woensdag donderdag vrijdag zaterdag",
    short_weekdays: "zo ma di wo do vr za",
};

const PORTUGUESE: Names = Names {
    months: "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
    short_months: "jan fev mar abr mai jun jul ago set out nov dez",
    weekdays: "domingo segunda-feira terça-feira quarta-feira quinta-feira sexta-feira sábado",
    short_weekdays: "dom seg ter qua qui sex sáb",
};

const SWEDISH: Names = Names {
    months: "januari februari mars april maj juni juli augusti september oktober november december",
    short_months: "jan feb mar apr maj jun jul aug sep okt nov dec",
    weekdays: "söndag måndag tisdag onsdag torsdag fredag lördag",
    short_weekdays: "sön mån tis ons tor fre lör",
};

const DANISH: Names = Names {
    months: "januar februar marts april maj juni juli august september oktober november december",
    short_months: "jan feb mar apr maj jun jul aug sep okt nov dec",
    weekdays: "søndag mandag tirsdag onsdag torsdag fredag lørdag",
    short_weekdays: "sø ma ti on to fr lø",
};

const NORWEGIAN: Names = Names {
    months: "januar februar mars april mai juni juli august september oktober november desember",
    short_months: "jan feb mar apr mai jun jul aug sep okt nov des",
    weekdays: "søndag mandag tirsdag onsdag torsdag fredag lørdag",
    short_weekdays: "søn man tir ons tor fre lør",
};

const JAPANESE: Names = Names {
    months: "1月 2月 3月 4月 5月 6月 7月 8月 9月 10月 11月 12月",
    short_months: "1 2 3 4 5 6 7 8 9 10 11 12",
    weekdays: "日曜日 月曜日 火曜日 水曜日 木曜日 金曜日 土曜日",
    short_weekdays: "日 月 火 水 木 金 土",
};

const CHINESE: Names = Names {
    months: "一月 二月 三月 四月 五月 六月 七月 八月 九月 十月 十一月 十二月",
    short_months: "1月 2月 3月 4月 5月 6月 7月 8月 9月 10月 11月 12月",
    weekdays: "星期日 星期一 星期二 星期三 星期四 星期五 星期六",
    short_weekdays: "周日 周一 周二 周三 周四 周五 周六",
};
