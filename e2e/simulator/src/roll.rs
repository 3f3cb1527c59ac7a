//! How long a large cluster takes to roll, in simulated time.

use anyhow::{Result, bail, ensure};
use quorate_controller::ports::kubernetes::Kind;
use serde_json::{Value, json};

use crate::changes::kafka;
use crate::operator::{Fate, Shared};
use crate::schedule::running;
use crate::universe::{TICK, Universe};

/// A server takes a minute to start.
const SLOWNESS: u32 = 12;

pub fn measure() -> Result<()> {
    let mut start = running(Kind::KafkaCluster, &kafka(&[(&["controller"], 3), (&["broker"], 60)]));
    start.slowness = SLOWNESS;
    let ((waves, ticks), (slow_waves, slow_ticks)) =
        (roll(&start, json!({"probation": "0s"}))?, roll(&start, json!({"probation": "0s", "maxParallel": 1}))?);
    let ratio = f64::from(slow_ticks) / f64::from(ticks);
    let [time, slow_time] = [ticks, slow_ticks].map(|ticks| TICK * ticks.cast_signed());
    println!(
        "3 + 60 nodes: {waves} waves in {time:#}; with maxParallel 1, {slow_waves} in {slow_time:#}; {ratio:.1} times as fast"
    );
    let (_, ticks) = roll(&start, json!({"probation": null}))?;
    println!("with the default probation: {:#}", TICK * ticks.cast_signed());
    ensure!(waves == 5 && ratio >= 10.0, "the target is 5 waves, and 10 times as fast");
    Ok(())
}

/// Gives the waves and the ticks.
fn roll(start: &Universe, restarts: Value) -> Result<(u32, u32)> {
    let (shared, mut waves, mut wave) = (Shared::new(start.clone()), 0, Vec::new());
    shared.lock().ledger.change += 1;
    let change = json!({"restarts": restarts, "config": {"queued.max.requests": 1}});
    shared.lock().edit_resource(|resource| json_patch::merge(&mut resource["spec"], &change));
    for ticks in 0..10_000 {
        // Kubernetes and the operator answer each other within a tick.
        for _ in 0..3 {
            let before = shared.lock().ledger.writes;
            shared.reconcile(Fate::Whole)?;
            let mut universe = shared.lock();
            universe.count_pdbs();
            if universe.ledger.writes == before {
                break;
            }
        }
        shared.advance();
        let universe = shared.lock();
        if let Some(violation) = &universe.ledger.violation {
            bail!("{violation}");
        }
        let status = &universe.resource()["status"];
        let now: Vec<Value> =
            status["roll"]["wave"].as_array().into_iter().flatten().map(|member| member["id"].clone()).collect();
        waves += u32::from(now.iter().any(|id| !wave.contains(id)));
        wave = now;
        if status["conditions"][0]["status"] == "True" {
            return Ok((waves, ticks));
        }
    }
    bail!("the roll does not end")
}
