//! One route, as the OpenAPI document and the MCP tools describe it.

use schemars::JsonSchema;
use serde_json::{Map, Value, json};

use super::{
    failures::Failure,
    parameters,
    schemas::{self, Derive, Schemas},
};
use crate::Scope;

pub(crate) struct Operation {
    pub(super) method: &'static str,
    pub(super) path: String,
    pub(crate) id: &'static str,
    pub(crate) summary: &'static str,
    pub(crate) description: &'static str,
    pub(crate) parameters: Vec<Parameter>,
    /// Whether it is an MCP tool too.
    #[cfg_attr(not(feature = "mcp"), expect(dead_code, reason = "only the MCP catalog reads it"))]
    pub(crate) is_tool: bool,
    /// Any one of them opens it. The first is its tag.
    scopes: Vec<Scope>,
    body: Option<(&'static str, Derive)>,
    successes: Vec<Success>,
    failures: Vec<Failure>,
}

pub(crate) struct Parameter {
    pub(crate) name: String,
    /// With its description.
    pub(crate) schema: Value,
}

struct Success {
    status: u16,
    description: &'static str,
    body: Option<Derive>,
}

impl Operation {
    /// `route` is a method and a path. A path that does not begin with `/api` is below a project.
    pub(super) fn new(scope: Scope, id: &'static str, route: &'static str, summary: &'static str) -> Self {
        let (method, path) = route.split_once(' ').unwrap_or((route, ""));
        let is_of_project = !path.starts_with("/api");
        let mut operation = Self {
            method,
            path: if is_of_project { format!("/api/projects/{{handle}}{path}") } else { path.to_owned() },
            id,
            summary,
            description: "",
            parameters: Vec::new(),
            is_tool: false,
            scopes: vec![scope],
            body: None,
            successes: Vec::new(),
            failures: vec![Failure::Unauthorized, Failure::Forbidden, Failure::Unavailable],
        };
        if operation.path.contains('{') {
            operation = operation.fails_with(Failure::NotFound);
        }
        if is_of_project { operation.with::<parameters::OfProject>() } else { operation }
    }

    pub(super) fn about(self, description: &'static str) -> Self {
        Self { description, ..self }
    }

    pub(super) fn also_a_tool(self) -> Self {
        Self { is_tool: true, ..self }
    }

    pub(super) fn also_for(mut self, scope: Scope) -> Self {
        self.scopes.push(scope);
        self
    }

    /// Adds each field of `T` as a parameter: of the path where that names it, and else of the query.
    pub(super) fn with<T: JsonSchema>(mut self) -> Self {
        let mut schema = schemas::written_out(schemas::derive::<T>(), schemas::settings());
        if let Value::Object(fields) = schema["properties"].take() {
            self.parameters.extend(fields.into_iter().map(|(name, schema)| Parameter { name, schema }));
        }
        self
    }

    pub(super) fn takes<T: JsonSchema>(mut self, name: &'static str) -> Self {
        self.body = Some((name, schemas::derive::<T>()));
        self.failures.extend([Failure::Malformed, Failure::TooSlow, Failure::TooLarge, Failure::NotJson]);
        self.fails_with(Failure::Invalid)
    }

    pub(super) fn answers<T: JsonSchema>(mut self, status: u16, description: &'static str) -> Self {
        self.successes.push(Success { status, description, body: Some(schemas::derive::<T>()) });
        self
    }

    pub(super) fn answers_204(mut self, description: &'static str) -> Self {
        self.successes.push(Success { status: 204, description, body: None });
        self
    }

    pub(super) fn fails_with(mut self, failure: Failure) -> Self {
        self.failures.push(failure);
        self
    }

    pub(crate) fn has_in_path(&self, parameter: &Parameter) -> bool {
        self.path.contains(&format!("{{{}}}", parameter.name))
    }

    /// The schema of its answer, with no reference in it.
    #[cfg(feature = "mcp")]
    pub(crate) fn answer_written_out(&self) -> Value {
        let derive = self.successes.iter().find_map(|success| success.body);
        derive.map(|derive| schemas::written_out(derive, schemas::settings().for_serialize())).unwrap_or_default()
    }

    /// Its entry in the document.
    pub(super) fn describe(&self, schemas: &mut Schemas) -> Value {
        let tag = if self.scopes[0] == Scope::Agent { "bridge" } else { self.scopes[0].as_str() };
        let mut entry = json!({
            "operationId": self.id,
            "tags": [tag],
            "summary": self.summary,
            "security": Vec::from_iter(self.scopes.iter().map(|scope| json!({ "token": [scope.as_str()] }))),
            "parameters": Vec::from_iter(self.parameters.iter().map(|parameter| self.describe_parameter(parameter))),
            "responses": self.describe_responses(schemas),
        });
        if !self.description.is_empty() {
            entry["description"] = self.description.into();
        }
        if let Some((name, derive)) = &self.body {
            let content = json!({ "application/json": { "schema": schemas.body(name, *derive) } });
            entry["requestBody"] = json!({ "required": true, "content": content });
        }
        entry
    }

    fn describe_parameter(&self, parameter: &Parameter) -> Value {
        let mut schema = parameter.schema.clone();
        let description = schema.as_object_mut().and_then(|keys| keys.remove("description"));
        let is_in_path = self.has_in_path(parameter);
        json!({
            "name": parameter.name,
            "in": if is_in_path { "path" } else { "query" },
            "required": is_in_path,
            "description": description,
            "schema": schema,
        })
    }

    fn describe_responses(&self, schemas: &mut Schemas) -> Map<String, Value> {
        let has_csv = self.parameters.iter().any(|parameter| parameter.name == "format");
        let mut responses = Map::new();
        for success in &self.successes {
            let mut response = json!({ "description": success.description });
            if let Some(derive) = success.body {
                response["content"]["application/json"]["schema"] = schemas.answer(derive);
            }
            if has_csv {
                response["content"]["text/csv"]["schema"]["type"] = "string".into();
            }
            responses.insert(success.status.to_string(), response);
        }
        for failure in &self.failures {
            responses.insert(failure.status().to_string(), failure.reference());
        }
        responses
    }
}
