//! The operator's answer, for a person.

use quorate_api::{Effect, FieldChange, ForeseenRestart, Notice};

use crate::output::{Page, counted};

pub fn page(effects: &[Effect], unchanged: u32) -> Page {
    let mut page = Page::default();
    for (index, effect) in gravest_first(effects).into_iter().enumerate() {
        if index > 0 {
            page.line("");
        }
        page.line(format!("{}: {}", title(effect), summary(effect)));
        page.section("Destructive:", effect.destructive.iter().map(|loss| &loss.message));
        page.section("Refused:", messages(&effect.refusals));
        page.section("Fields:", effect.fields.iter().map(field).chain(more_fields(effect)));
        page.section("With no restart:", &effect.live);
        if !effect.waves.is_empty() || !effect.blocked.is_empty() {
            page.line("");
            page.row(&["WAVE", "POD", "ZONE", "WHY"]);
        }
        for (wave, number) in effect.waves.iter().zip(1..) {
            rows(&mut page, &format!("{number}"), wave);
        }
        rows(&mut page, "blocked", &effect.blocked);
        if effect.probation_seconds > 0 {
            page.line("");
            page.line(format!("Probation adds {} s (spec.restarts.probation).", effect.probation_seconds));
        }
        page.section("Would wait for:", messages(&effect.blockers));
        page.section("Warnings:", messages(&effect.warnings));
    }
    if unchanged > 0 {
        if !effects.is_empty() {
            page.line("");
        }
        page.line(format!("Unchanged topics, users, connectors and mirrors: {unchanged}"));
    }
    page
}

pub fn gravest_first(effects: &[Effect]) -> Vec<&Effect> {
    let mut effects = Vec::from_iter(effects);
    effects.sort_by_key(|effect| {
        let gravest = effect.destructive.iter().map(|loss| loss.reason).min();
        (gravest.is_none(), gravest, effect.refusals.is_empty())
    });
    effects
}

pub fn title(effect: &Effect) -> String {
    format!("{} {}/{}", effect.kind, effect.namespace, effect.name)
}

pub fn summary(effect: &Effect) -> String {
    let (restarts, waves) = (counted(effect.restarts as usize, "restart"), counted(effect.waves.len(), "wave"));
    let outcome: String = match effect {
        _ if !effect.refusals.is_empty() => "REFUSED".into(),
        Effect { is_new: true, .. } => "new".into(),
        Effect { is_deleted: true, .. } => "deleted".into(),
        _ if ["KafkaTopic", "KafkaUser", "KafkaConnector", "KafkaMirror"].contains(&effect.kind.as_str()) => {
            "changed".into()
        }
        Effect { restarts: 0, .. } => "no restart".into(),
        _ if !effect.blocked.is_empty() => format!("{restarts}, of which {} BLOCKED", effect.blocked.len()),
        _ if effect.waves.is_empty() => restarts,
        _ => format!("{restarts} in {waves}"),
    };
    if effect.destructive.is_empty() { outcome } else { format!("{outcome}, DESTRUCTIVE") }
}

fn field(FieldChange { path, old, new }: &FieldChange) -> String {
    match (old, new) {
        (Some(old), Some(new)) => format!("~ {path}: {old} -> {new}"),
        (Some(old), None) => format!("- {path}: {old}"),
        (None, new) => format!("+ {path}: {}", new.as_deref().unwrap_or_default()),
    }
}

pub fn more_fields(effect: &Effect) -> Option<String> {
    (effect.more_fields > 0).then(|| format!("and {} more", effect.more_fields))
}

fn messages(notices: &[Notice]) -> impl Iterator<Item = &String> {
    notices.iter().map(|notice| &notice.message)
}

fn rows(page: &mut Page, wave: &str, restarts: &[ForeseenRestart]) {
    for (index, ForeseenRestart { pod, zone, reasons }) in restarts.iter().enumerate() {
        page.row(&[if index == 0 { wave } else { "" }, pod, zone.as_deref().unwrap_or("-"), &reasons.join("; ")]);
    }
}
