//! One route, as the OpenAPI document and the MCP tools describe it.

use schemars::JsonSchema;
use serde_json::{Map, Value, json};

use super::{
    failures::Failure,
    parameters,
    schemas::{self, SchemaFn, Schemas},
};
use crate::Scope;

/// The description of a route. It is built with the methods below, from [`new`](Self::new) on.
pub(crate) struct Operation {
    pub(super) method: &'static str,
    pub(super) path: String,
    pub(crate) id: &'static str,
    pub(crate) summary: &'static str,
    pub(crate) description: &'static str,
    pub(crate) parameters: Vec<Parameter>,
    /// Whether the operation is an MCP tool too.
    #[cfg_attr(not(feature = "mcp"), expect(dead_code, reason = "only the MCP catalog reads it"))]
    pub(crate) is_tool: bool,
    /// A token needs any one of these scopes. The first decides the operation's tag.
    scopes: Vec<Scope>,
    body: Option<RequestBody>,
    successes: Vec<Success>,
    failures: Vec<Failure>,
}

pub(crate) struct Parameter {
    pub(crate) name: String,
    /// The parameter's schema, which includes its description.
    pub(crate) schema: Value,
}

struct RequestBody {
    /// The name of the schema among the document's components.
    name: &'static str,
    schema: SchemaFn,
}

struct Success {
    status: u16,
    description: &'static str,
    body: Option<SchemaFn>,
}

impl Operation {
    /// `route` is a method and a path, such as `get /jobs`. A path that does not begin with `/api` is below a project.
    pub(super) fn new(scope: Scope, id: &'static str, route: &'static str, summary: &'static str) -> Self {
        let (method, path) = route.split_once(' ').unwrap_or((route, ""));
        let is_below_project = !path.starts_with("/api");
        let mut operation = Self {
            method,
            path: if is_below_project { format!("/api/projects/{{handle}}{path}") } else { path.to_owned() },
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
        if is_below_project {
            operation = operation.parameters::<parameters::ProjectPath>();
        }
        operation
    }

    pub(super) fn description(self, description: &'static str) -> Self {
        Self { description, ..self }
    }

    pub(super) fn also_a_tool(self) -> Self {
        Self { is_tool: true, ..self }
    }

    /// Lets a token with `scope` call the operation too.
    pub(super) fn also_for(mut self, scope: Scope) -> Self {
        self.scopes.push(scope);
        self
    }

    /// Adds each field of `T` as a parameter. It is in the path if the path names it, and otherwise in the query.
    pub(super) fn parameters<T: JsonSchema>(mut self) -> Self {
        let mut schema = schemas::inlined(schemas::schema_fn::<T>(), schemas::settings());
        if let Value::Object(fields) = schema["properties"].take() {
            self.parameters.extend(fields.into_iter().map(|(name, schema)| Parameter { name, schema }));
        }
        self
    }

    /// Sets the request's body to `T`, whose schema gets `name`, and adds the failures that any body can cause.
    pub(super) fn body<T: JsonSchema>(mut self, name: &'static str) -> Self {
        self.body = Some(RequestBody { name, schema: schemas::schema_fn::<T>() });
        self.failures.extend([Failure::Malformed, Failure::TooSlow, Failure::TooLarge, Failure::NotJson]);
        self.fails_with(Failure::Invalid)
    }

    pub(super) fn answers<T: JsonSchema>(mut self, status: u16, description: &'static str) -> Self {
        self.successes.push(Success { status, description, body: Some(schemas::schema_fn::<T>()) });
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

    /// The schema of the operation's answer, with no reference in it.
    #[cfg(feature = "mcp")]
    pub(crate) fn inlined_answer_schema(&self) -> Value {
        match self.successes.iter().find_map(|success| success.body) {
            Some(make_schema) => schemas::inlined(make_schema, schemas::settings().for_serialize()),
            None => Value::Null,
        }
    }

    /// The operation's entry in the document.
    pub(super) fn describe(&self, schemas: &mut Schemas) -> Value {
        let tag = if self.scopes[0] == Scope::Agent { "bridge" } else { self.scopes[0].as_str() };
        let security: Vec<_> = self.scopes.iter().map(|scope| json!({ "token": [scope.as_str()] })).collect();
        let parameters: Vec<_> = self.parameters.iter().map(|parameter| self.describe_parameter(parameter)).collect();

        let mut entry = json!({
            "operationId": self.id,
            "tags": [tag],
            "summary": self.summary,
            "security": security,
            "parameters": parameters,
            "responses": self.describe_responses(schemas),
        });
        if !self.description.is_empty() {
            entry["description"] = self.description.into();
        }
        if let Some(body) = &self.body {
            let content = json!({ "application/json": { "schema": schemas.body(body.name, body.schema) } });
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
            if let Some(make_schema) = success.body {
                response["content"]["application/json"]["schema"] = schemas.answer(make_schema);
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
