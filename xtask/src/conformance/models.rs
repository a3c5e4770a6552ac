//! Frozen Keras models against TensorFlow.
//!
//! `OPSMITH_MODELS="VGG16 Xception"` tries those of `keras.applications` instead.

use super::kernels::arrays;
use crate::tools::{Profile, opsmith_in, peer_script, run, scratch};
use anyhow::{Result, ensure};
use std::{env, path::Path, process::Command};

const MODELS: &str = "Transformer MobileNetV2 ResNet50";
const TOLERANCE: f64 = 1e-4;

pub fn check() -> Result<()> {
    let (opsmith, folder) = (opsmith_in(Profile::Debug)?, scratch("models")?);
    let models = env::var("OPSMITH_MODELS").unwrap_or(MODELS.into());
    run(peer_script("models.py")?.arg(&folder).args(models.split_whitespace()))?;
    let mut failed = Vec::new();
    for model in models.split_whitespace() {
        if let Err(error) = compare(&opsmith, model, &folder.join(model)) {
            println!("{model}: {error:#}");
            failed.push(model);
        }
    }
    ensure!(failed.is_empty(), "these differ: {}", failed.join(", "));
    Ok(())
}

fn compare(opsmith: &Path, model: &str, folder: &Path) -> Result<()> {
    let args = ["run", "model.pb", "--feed=x=x.npy", "--fetch=Identity", "-o", "results.npz"];
    run(Command::new(opsmith).current_dir(folder).args(args))?;
    let expected = arrays::read(&folder.join("expected.npz"))?;
    let results = arrays::read(&folder.join("results.npz"))?;
    let error = results["Identity"].error(&expected["Identity"], TOLERANCE)?;
    // A match means little if another input would have matched too.
    let effect = expected["swapped"].error(&expected["Identity"], f64::INFINITY)?;
    println!("{model}: largest error {error:.1e}; another input differs by {effect:.1e}");
    ensure!(effect > 10.0 * TOLERANCE, "the input hardly affects the output");
    Ok(())
}
