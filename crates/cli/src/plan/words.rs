//! The operator's answer, for a person.

use quorate_api::{Effect, ForeseenRestart, Notice};

use crate::output::{Page, counted};

pub fn page(effects: &[Effect]) -> Page {
    let mut page = Page::default();
    for (index, effect) in effects.iter().enumerate() {
        if index > 0 {
            page.line("");
        }
        page.line(format!("{} {}/{}: {}", effect.kind, effect.namespace, effect.name, summary(effect)));
        page.section("Refused:", messages(&effect.refusals));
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
    page
}

fn summary(effect: &Effect) -> String {
    let (restarts, waves) = (counted(effect.restarts as usize, "restart"), counted(effect.waves.len(), "wave"));
    match effect {
        _ if !effect.refusals.is_empty() => "REFUSED".into(),
        Effect { is_new: true, .. } => "new".into(),
        Effect { restarts: 0, .. } => "no restart".into(),
        _ if !effect.blocked.is_empty() => format!("{restarts}, of which {} BLOCKED", effect.blocked.len()),
        _ if effect.waves.is_empty() => restarts,
        _ => format!("{restarts} in {waves}"),
    }
}

fn messages(notices: &[Notice]) -> impl Iterator<Item = &String> {
    notices.iter().map(|notice| &notice.message)
}

fn rows(page: &mut Page, wave: &str, restarts: &[ForeseenRestart]) {
    for (index, ForeseenRestart { pod, zone, reasons }) in restarts.iter().enumerate() {
        page.row(&[if index == 0 { wave } else { "" }, pod, zone.as_deref().unwrap_or("-"), &reasons.join("; ")]);
    }
}
