//! `build`, `plugins` and `image`, as `plugins` and `image`.

use serde_json::{Value, json};

use crate::import::fields::Fields;
use crate::import::fields::Severity::{Error, Gap, Note};

/// Where an image that is built on Strimzi's has a directory for each plugin.
const IN_IMAGE: &str = "/opt/kafka/plugins";
const MOST_PLUGINS: usize = 20;
const LONGEST_NAME: usize = 40;

pub fn convert(spec: &mut Fields) -> Vec<Value> {
    let mut plugins = built(spec.child("build"));
    plugins.extend(spec.at_most("plugins", MOST_PLUGINS).children("plugins").into_iter().flat_map(mounted));
    let is_repeated = |(index, plugin): (usize, &Value)| plugins[..index].iter().any(|it| it["name"] == plugin["name"]);
    if plugins.len() > MOST_PLUGINS || plugins.iter().enumerate().any(is_repeated) {
        let rule =
            format!("at most {MOST_PLUGINS}, whose names differ in their first {LONGEST_NAME} letters and digits");
        spec.say(Error, "plugins", format_args!("with those of build there can be {rule}: rename or remove some"));
    }
    plugins
}

/// The user's own image is kept for the plugins in it. Quorate's launcher needs only Kafka's jars and Java from it.
pub fn image(spec: &mut Fields, is_kafka_4: bool) -> Option<String> {
    if spec.has("build") {
        return None;
    }
    let image = spec.text("image")?;
    if image.contains("strimzi/kafka:") || image.contains("strimzi/kafka@") {
        spec.say(Note, "image", "is Strimzi's own, and becomes apache/kafka");
        return None;
    }
    if !is_kafka_4 {
        let cure = format!("if it has Kafka 4, set version. Or list each directory of its {IN_IMAGE} in plugins");
        spec.say(Gap, "image", format_args!("not carried over, and nor are its plugins: {cure}"));
    }
    is_kafka_4.then_some(image)
}

/// Strimzi has only SHA-512 sums, and resolves Maven's dependencies. So the jars come from the image that it has built.
fn built(mut build: Fields) -> Vec<Value> {
    if !build.is_present {
        return Vec::new();
    }
    build.discard(&["resources"]);
    let mut output = build.require("output").child("output");
    let image = output.require("image").text("image");
    if output.text("type").is_some_and(|kind| kind.eq_ignore_ascii_case("imagestream")) {
        output.say(Gap, "image", "is an ImageStream's tag: in plugins, write the reference by which it is pulled");
    }
    output.take_all();
    let message = "the plugins now come from the image that Strimzi last built, so keep it, and name it by its digest. \
                   To change one, give it a url and a sha256";
    build.say(Note, "plugins", message);

    let convert = |mut plugin: Fields| {
        let name = plugin.require("name").text("name")?;
        for mut artifact in plugin.children("artifacts") {
            if artifact.text("type").is_some_and(|kind| kind.eq_ignore_ascii_case("other")) {
                artifact.say(Gap, "type", "only jars are installed: mount another file through pod.volumes");
            }
            artifact.take_all();
        }
        Some(json!({"name": label(&name), "image": image, "path": format!("{IN_IMAGE}/{name}")}))
    };
    build.at_most("plugins", MOST_PLUGINS).children("plugins").into_iter().filter_map(convert).collect()
}

fn mounted(mut plugin: Fields) -> Vec<Value> {
    let name = label(&plugin.require("name").text("name").unwrap_or_default());
    let artifacts = plugin.at_most("artifacts", MOST_PLUGINS).children("artifacts");
    if artifacts.len() > 1 {
        let message =
            "each becomes a plugin with a class loader of its own: put jars that need each other in one image";
        plugin.say(Gap, "artifacts", message);
    }
    let convert = |(index, mut artifact): (usize, Fields)| {
        artifact.choice("type", &[("image", ())]);
        let name = if index == 0 { name.clone() } else { label(&format!("{index}-{name}")) };
        json!({"name": name, "image": artifact.require("reference").text("reference")})
    };
    artifacts.into_iter().enumerate().map(convert).collect()
}

/// As a DNS label.
pub fn label(name: &str) -> String {
    let plain = |letter: char| if letter.is_ascii_alphanumeric() { letter.to_ascii_lowercase() } else { '-' };
    String::from_iter(name.chars().map(plain).take(LONGEST_NAME)).trim_matches('-').to_owned()
}
