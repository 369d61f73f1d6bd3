//! Deriving schemas from types.

use schemars::{JsonSchema, Schema, SchemaGenerator, generate::SchemaSettings, transform::RecursiveTransform};
use serde_json::{Map, Value};

/// Makes the schema of one type.
pub(super) type SchemaFn = fn(&mut SchemaGenerator) -> Schema;

pub(super) fn schema_fn<T: JsonSchema>() -> SchemaFn {
    SchemaGenerator::subschema_for::<T>
}

/// The named schemas of a document, as its operations come to need them.
pub(super) struct Schemas {
    /// Makes the schemas of answers. It is set to serializing, since every key of an answer is present.
    answers: SchemaGenerator,
    /// The schemas of request bodies, by name.
    bodies: Map<String, Value>,
}

impl Schemas {
    pub(super) fn new() -> Self {
        let settings =
            settings().for_serialize().with(|settings| settings.definitions_path = "/components/schemas".into());
        Self { answers: settings.into_generator(), bodies: Map::new() }
    }

    /// A reference to the schema of an answer.
    pub(super) fn answer(&mut self, make_schema: SchemaFn) -> Value {
        make_schema(&mut self.answers).to_value()
    }

    /// A reference to the schema of a request's body. Nested types are inlined, since a type that an answer has too
    /// requires fewer keys in a request.
    pub(super) fn body(&mut self, name: &str, make_schema: SchemaFn) -> Value {
        self.bodies.insert(name.to_owned(), inlined(make_schema, settings().for_deserialize()));
        Schema::new_ref(format!("#/components/schemas/{name}")).to_value()
    }

    /// All schemas that were referred to, by name.
    pub(super) fn finish(mut self) -> Map<String, Value> {
        self.bodies.extend(self.answers.take_definitions(true));
        self.bodies
    }
}

pub(super) fn settings() -> SchemaSettings {
    SchemaSettings::draft2020_12().with_transform(RecursiveTransform(keep_first_paragraph))
}

/// A schema with no reference in it, for a client that follows none.
pub(super) fn inlined(make_schema: SchemaFn, settings: SchemaSettings) -> Value {
    let mut generator = settings.with(|settings| settings.inline_subschemas = true).into_generator();
    let mut schema = make_schema(&mut generator);
    for transform in generator.transforms_mut() {
        transform.transform(&mut schema);
    }
    schema.to_value()
}

/// Only the first paragraph of a doc comment is for a client. The others are about the Rust type.
fn keep_first_paragraph(schema: &mut Schema) {
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.split("\n\n").next().unwrap_or_default().replace('\n', " ");
    }
}
