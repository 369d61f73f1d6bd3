//! Deriving schemas from types.

use schemars::{JsonSchema, Schema, SchemaGenerator, generate::SchemaSettings, transform::RecursiveTransform};
use serde_json::{Map, Value};

/// Makes the schema of one type.
pub(super) type Derive = fn(&mut SchemaGenerator) -> Schema;

pub(super) fn derive<T: JsonSchema>() -> Derive {
    SchemaGenerator::subschema_for::<T>
}

/// The named schemas of a document, as its operations come to need them.
pub(super) struct Schemas {
    /// In an answer every key is present, so these are made for serializing.
    answers: SchemaGenerator,
    bodies: Map<String, Value>,
}

impl Schemas {
    pub(super) fn new() -> Self {
        let settings = settings().for_serialize().with(|it| it.definitions_path = "/components/schemas".into());
        Self { answers: settings.into_generator(), bodies: Map::new() }
    }

    /// A reference to the schema of an answer.
    pub(super) fn answer(&mut self, derive: Derive) -> Value {
        derive(&mut self.answers).to_value()
    }

    /// A reference to the schema of a request's body. Its parts are written out, since one that an answer has too needs
    /// fewer keys here.
    pub(super) fn body(&mut self, name: &str, derive: Derive) -> Value {
        self.bodies.insert(name.to_owned(), written_out(derive, settings().for_deserialize()));
        Schema::new_ref(format!("#/components/schemas/{name}")).to_value()
    }

    pub(super) fn finish(mut self) -> Map<String, Value> {
        self.bodies.extend(self.answers.take_definitions(true));
        self.bodies
    }
}

pub(super) fn settings() -> SchemaSettings {
    SchemaSettings::draft2020_12().with_transform(RecursiveTransform(describe_plainly))
}

/// A schema with no reference in it, for a client that follows none.
pub(super) fn written_out(derive: Derive, settings: SchemaSettings) -> Value {
    let mut generator = settings.with(|it| it.inline_subschemas = true).into_generator();
    let mut schema = derive(&mut generator);
    for transform in generator.transforms_mut() {
        transform.transform(&mut schema);
    }
    schema.to_value()
}

/// Of a doc comment, only the first paragraph is for a client. The others are about the Rust type.
fn describe_plainly(schema: &mut Schema) {
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.split("\n\n").next().unwrap_or_default().replace('\n', " ");
    }
}
