//! The conversions between layouts, beside those of arrow-cast.

use arrow_array::builder::{LargeStringBuilder, ListBuilder, MapBuilder, StringViewBuilder};
use arrow_array::{
    Int32Array, Int64Array, IntervalDayTimeArray, IntervalMonthDayNanoArray, IntervalYearMonthArray,
};
use arrow_buffer::{IntervalDayTime, IntervalMonthDayNano};
use arrow_cast::cast;
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;

use super::*;

/// Checks the array, and a slice of it, in each of these layouts.
fn check(array: &dyn Array, layouts: &[DataType]) {
    for layout in layouts {
        let whole = cast(array, layout).unwrap();
        for array in [whole.slice(1, whole.len() - 1), whole.slice(0, 0), whole] {
            let plain = to_plain(&array).unwrap();
            plain.to_data().validate_full().unwrap();
            assert_eq!(&plain, &cast(&array, &plain_type(layout)).unwrap(), "{layout}");
        }
    }
}

fn encoded(values: DataType) -> [DataType; 2] {
    let field = |name, data_type, nullable| Arc::new(Field::new(name, data_type, nullable));
    [
        DataType::Dictionary(DataType::Int8.into(), values.clone().into()),
        DataType::RunEndEncoded(field("run_ends", DataType::Int32, false), field("values", values, true)),
    ]
}

proptest! {
    #![proptest_config(dtspump_seeded::seeded(50))]

    #[test]
    fn text_and_bytes(texts in vec(option::of("[aé]{0,2}|[a-z]{13,20}"), 1..20)) {
        use DataType::*;
        let texts: ArrayRef = Arc::new(StringArray::from(texts));
        check(&texts, &[LargeUtf8, Utf8View, LargeBinary, BinaryView]);
        check(&texts, &encoded(LargeUtf8));
        for layout in [LargeUtf8, Utf8View, LargeBinary, BinaryView] {
            let plain = cast(&texts, &plain_type(&layout)).unwrap().slice(1, texts.len() - 1);
            prop_assert_eq!(&from_plain(&plain, &layout).unwrap(), &cast(&plain, &layout).unwrap());
        }
    }

    #[test]
    fn numbers_and_times(numbers in vec(option::of(prop_oneof![-2..2, -99_999..99_999]), 1..20)) {
        use DataType::*;
        use TimeUnit::*;
        let numbers = Int32Array::from(numbers);
        check(&numbers, &[Decimal32(9, 2), Decimal64(12, 3), Time32(Second)]);
        let wide: Int64Array = numbers.unary(|number| i64::from(number) * 7_000_100);
        check(&wide, &[Date64, Duration(Second), Duration(Millisecond), Duration(Microsecond), Duration(Nanosecond)]);
    }

    #[test]
    fn lists_maps_and_structs(rows in vec(option::of(vec(option::of("[a-z]{0,15}"), 0..3)), 1..12)) {
        use DataType::*;
        let mut lists = ListBuilder::new(StringViewBuilder::new());
        let mut maps = MapBuilder::new(None, LargeStringBuilder::new(), StringViewBuilder::new());
        for row in rows {
            for value in row.iter().flatten() {
                maps.keys().append_value("key");
                maps.values().append_option(value.as_ref());
            }
            maps.append(row.is_some()).unwrap();
            lists.append_option(row);
        }
        let (lists, maps) = (lists.finish(), maps.finish());
        let item = || Arc::new(Field::new_list_field(Utf8View, true));
        check(&lists, &[List(item()), LargeList(item()), ListView(item()), LargeListView(item())]);
        if !lists.values().is_empty() {
            check(lists.values(), &[FixedSizeList(item(), 1)]);
        }
        check(&maps, &[maps.data_type().clone()]);
        let fields = vec![Field::new("list", lists.data_type().clone(), true)];
        let structs = StructArray::new(fields.into(), vec![Arc::new(lists)], maps.nulls().cloned());
        check(&structs, &[structs.data_type().clone()]);
    }
}

#[test]
fn an_interval_is_iso_8601_text() {
    let intervals: [(ArrayRef, _); 3] = [
        (Arc::new(IntervalYearMonthArray::from(vec![Some(-14), None])), "P-14M0DT0S"),
        (
            Arc::new(IntervalDayTimeArray::from(vec![Some(IntervalDayTime::new(3, -500)), None])),
            "P0M3DT-0.5S",
        ),
        (
            Arc::new(IntervalMonthDayNanoArray::from(vec![
                Some(IntervalMonthDayNano::new(1, 2, 10_000_000_001)),
                None,
            ])),
            "P1M2DT10.000000001S",
        ),
    ];
    for (array, text) in intervals {
        assert_eq!(to_plain(&array).unwrap().as_string(), &StringArray::from(vec![Some(text), None]));
    }
}
