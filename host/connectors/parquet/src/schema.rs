//! Between Parquet's schemas and Arrow's, where the library's own mapping would lose something.

use std::sync::Arc;

use arrow_schema::{DataType as ArrowType, Field, Schema};
use dtspump_core::arrow::Extension;
use parquet::arrow::{ArrowSchemaConverter, parquet_to_arrow_schema};
use parquet::basic::{ConvertedType, LogicalType, Type as Physical};
use parquet::errors::Result;
use parquet::schema::types::{SchemaDescriptor, Type, TypePtr};

/// The schema by which to decode a file's pages, and the fields of the arrays that come of it.
///
/// The library would wrap an INT96 date outside the years 1677 to 2262, and drop an interval's months, so
/// both are decoded as the twelve bytes that they are.
pub fn for_reading(stored: &SchemaDescriptor) -> Result<(SchemaDescriptor, Vec<Field>)> {
    let mut extensions = Vec::new();
    let schema = map_leaves(&stored.root_schema_ptr(), &mut |leaf| {
        let info = leaf.get_basic_info();
        let plain =
            |physical| Type::primitive_type_builder(leaf.name(), physical).with_repetition(info.repetition());
        let twelve_bytes = || Some(plain(Physical::FIXED_LEN_BYTE_ARRAY).with_length(12));
        let (extension, changed) = match (leaf.get_physical_type(), info.converted_type()) {
            (Physical::INT96, _) => (Some(Extension::Int96), twelve_bytes()),
            (_, ConvertedType::INTERVAL) => (Some(Extension::Interval), twelve_bytes()),
            (physical, ConvertedType::ENUM) => {
                (None, Some(plain(physical).with_converted_type(ConvertedType::UTF8)))
            }
            (_, ConvertedType::JSON) => (Some(Extension::Json), None),
            _ if info.logical_type_ref() == Some(&LogicalType::Uuid) => (Some(Extension::Uuid), None),
            _ => (None, None),
        };
        extensions.push(extension);
        changed.map(|builder| builder.build()).transpose()
    })?;
    let schema = SchemaDescriptor::new(schema);
    let mut extensions = extensions.into_iter();
    let fields = parquet_to_arrow_schema(&schema, None)?.fields;
    Ok((schema, fields.iter().map(|field| marked(field, &mut extensions)).collect()))
}

/// The schema of a new file.
pub fn for_writing(fields: &Schema) -> Result<SchemaDescriptor> {
    let mut extensions = fields.fields.iter().flat_map(|field| leaves_of(field)).map(Extension::of);
    let schema = map_leaves(&ArrowSchemaConverter::new().convert(fields)?.root_schema_ptr(), &mut |leaf| {
        let plain = Type::primitive_type_builder(leaf.name(), leaf.get_physical_type())
            .with_repetition(leaf.get_basic_info().repetition());
        let changed = match extensions.next().flatten() {
            Some(Extension::Uuid) => Some(plain.with_length(16).with_logical_type(Some(LogicalType::Uuid))),
            Some(Extension::Json) => Some(plain.with_logical_type(Some(LogicalType::Json))),
            _ => None,
        };
        changed.map(|builder| builder.build()).transpose()
    })?;
    Ok(SchemaDescriptor::new(schema))
}

/// The fields inside `field` that a file stores as columns, in order.
pub fn leaves_of(field: &Field) -> Vec<&Field> {
    match field.data_type() {
        ArrowType::List(inner) | ArrowType::Map(inner, _) => leaves_of(inner),
        ArrowType::Struct(members) => members.iter().flat_map(|member| leaves_of(member)).collect(),
        _ => vec![field],
    }
}

/// A copy of `node` with the leaves that `change` gives in place of the old ones.
fn map_leaves(node: &TypePtr, change: &mut impl FnMut(&Type) -> Result<Option<Type>>) -> Result<TypePtr> {
    Ok(match &**node {
        Type::GroupType { basic_info, fields } => {
            let fields = fields.iter().map(|field| map_leaves(field, change)).collect::<Result<_>>()?;
            Arc::new(Type::GroupType { basic_info: basic_info.clone(), fields })
        }
        leaf => change(leaf)?.map_or_else(|| node.clone(), Arc::new),
    })
}

/// `field`, with the next of `extensions` on each of its leaves.
fn marked(field: &Field, extensions: &mut impl Iterator<Item = Option<Extension>>) -> Field {
    let data_type = match field.data_type() {
        ArrowType::List(item) => ArrowType::List(marked(item, extensions).into()),
        ArrowType::Map(entry, is_sorted) => ArrowType::Map(marked(entry, extensions).into(), *is_sorted),
        ArrowType::Struct(members) => {
            ArrowType::Struct(members.iter().map(|it| marked(it, extensions)).collect())
        }
        _ => return extensions.next().flatten().map_or_else(|| field.clone(), |it| it.mark(field.clone())),
    };
    field.clone().with_data_type(data_type)
}
