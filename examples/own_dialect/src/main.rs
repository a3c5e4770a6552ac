//! Builds a program in the dialect of `ops/tank.td`, prints it as MLIR, and verifies it.

include!(concat!(env!("OUT_DIR"), "/ops.rs"));

use ops::tank;
use opsmith::ir::Hooks;
use opsmith::model::ensure;
use opsmith::{Graph, Registry, Result, Type};

/// Dilutes a syrup three times.
fn recipe() -> Result<Graph> {
    let liquid = || Type::Foreign("!tank.liquid".into());
    let mut graph = Graph::new();
    graph.function("dilute", &[liquid()], |graph, syrup| {
        let round = graph.region(&[liquid()], |graph, so_far| {
            let water = tank::pour("water", 2).build(graph)?;
            let mixture = tank::mix([so_far[0], water]).build(graph)?;
            tank::yield_(mixture).build(graph).map(drop)
        })?;
        Ok(vec![tank::repeat(syrup[0], 3, round).build(graph)?])
    })?;
    Ok(graph)
}

/// All that is wrong with a program in MLIR's text, or that cannot be checked.
fn faults(text: &str) -> Result<Vec<String>> {
    let hooks = Hooks::default().on("tank.mix", |op| {
        ensure!(op.operands().len() >= 2, "a mixture takes at least two parts");
        Ok(())
    });
    let graph = Graph::from_mlir(text, &Registry::of(&[&tank::DIALECT])?)?;
    Ok(graph.findings_with(&hooks).into_iter().map(|finding| finding.message).collect())
}

fn main() -> Result<()> {
    let text = recipe()?.to_mlir()?;
    println!("{text}");
    println!("as built: {:?}", faults(&text)?);
    println!("with no water: {:?}", faults(&text.replace("litres = 2", "litres = 0"))?);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_recipe_reads_back_and_verifies() -> Result<()> {
        assert_eq!(faults(&recipe()?.to_mlir()?)?, [""; 0]);
        Ok(())
    }

    #[test]
    fn constraints_traits_and_hooks_are_checked() -> Result<()> {
        let found = faults(
            r#"func.func @spoil() {
                %0 = "tank.pour"() <{tap = "water", litres = 0 : i32}> : () -> !tank.liquid
                %1 = "tank.mix"(%0) : (!tank.liquid) -> !tank.liquid
                "tank.yield"(%1) : (!tank.liquid) -> ()
            }"#,
        )?;
        for cause in ["`litres`", "at least two parts", "inside RepeatOp"] {
            assert!(found.iter().any(|fault| fault.contains(cause)), "{cause}: {found:#?}");
        }
        Ok(())
    }
}
