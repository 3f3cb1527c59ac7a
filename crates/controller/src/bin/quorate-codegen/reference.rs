//! The field reference, from the CRDs' schemas.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    CustomResourceDefinition, JSONSchemaProps as Schema, JSONSchemaPropsOrArray,
};

const HEAD: &str = "\
# Field reference

<!-- Written by `cargo xtask crds` from the types in crates/api. -->

Fields in **bold** are required where their parent is present. Annotations are in [Kafka clusters](kafka.md#annotations).
";

pub fn page(crds: &[CustomResourceDefinition]) -> String {
    let mut page = HEAD.to_owned();
    for crd in crds {
        let Some(root) =
            crd.spec.versions.iter().find_map(|version| version.schema.as_ref()?.open_api_v3_schema.as_ref())
        else {
            continue;
        };
        page += &format!("\n## {}\n\n{}\n", crd.spec.names.kind, root.description.as_deref().unwrap_or_default());
        for (name, schema) in root.properties.iter().flatten() {
            page += &format!("\n### {name}\n\n| Field | Type | Limits | Meaning |\n| --- | --- | --- | --- |\n");
            rows("", schema, &mut page);
        }
    }
    page
}

fn items(schema: &Schema) -> Option<&Schema> {
    match schema.items.as_ref()? {
        JSONSchemaPropsOrArray::Schema(item) => Some(item),
        JSONSchemaPropsOrArray::Schemas(_) => None,
    }
}

fn rows(prefix: &str, parent: &Schema, page: &mut String) {
    // The insides of Kubernetes' own types have no descriptions, and Kubernetes documents them.
    let fields = parent
        .properties
        .iter()
        .flatten()
        .filter_map(|(name, schema)| Some((name, schema, schema.description.as_ref()?)));
    for (name, schema, description) in fields {
        let bold = if parent.required.iter().flatten().any(|required| required == name) { "**" } else { "" };
        let description = description.replace('\n', " ").replace('|', "\\|");
        *page +=
            &format!("| {bold}`{prefix}{name}`{bold} | {} | {} | {description} |\n", type_name(schema), limits(schema));
        match items(schema) {
            Some(item) => rows(&format!("{prefix}{name}[]."), item, page),
            None => rows(&format!("{prefix}{name}."), schema, page),
        }
    }
}

fn type_name(schema: &Schema) -> String {
    let choices: Vec<String> =
        schema.enum_.iter().flatten().filter_map(|choice| Some(format!("`{}`", choice.0.as_str()?))).collect();
    match (items(schema), schema.type_.as_deref()) {
        _ if !choices.is_empty() => choices.join(" or "),
        (Some(item), _) => format!("list of {}", type_name(item)),
        (None, Some("object")) if schema.properties.is_none() => "map".into(),
        (None, Some(name)) => name.into(),
        (None, None) => "quantity".into(),
    }
}

fn limits(schema: &Schema) -> String {
    let range = match (schema.minimum, schema.maximum) {
        (Some(least), Some(most)) => Some(format!("{least} to {most}")),
        (Some(least), None) => Some(format!("{least} or more")),
        _ => None,
    };
    let sizes = [(schema.max_length, "characters"), (schema.max_items, "items"), (schema.max_properties, "keys")];
    let sizes = sizes.into_iter().filter_map(|(most, unit)| Some(format!("{} {unit}", most?)));
    let default = schema.default.iter().map(|default| format!("default `{}`", default.0));
    range.into_iter().chain(sizes).chain(default).collect::<Vec<_>>().join("; ")
}
