//! Keras models against TensorFlow, frozen and as SavedModels.
//!
//! `OPSMITH_MODELS="VGG19 GRU"` tries those instead, of `keras.applications` or of
//! `peers/architectures.py`.

use super::runs::Run;
use crate::tools::{Profile, opsmith_in, peer_script, run, scratch};
use anyhow::{Context, Result, ensure};
use std::{env, path::Path};

const MODELS: &str = "Transformer Decoder LSTM GRU Bidirectional Conv1D UNet Conv3D Preprocessing \
    MobileNetV2 ResNet50 ConvNeXtTiny DenseNet121 EfficientNetB0 EfficientNetV2B0 InceptionResNetV2 \
    InceptionV3 MobileNet MobileNetV3Small NASNetMobile ResNet50V2 VGG16 Xception";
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
    let runs = Run::all_in(folder)?;
    let error = runs.iter().try_fold(0f64, |largest, run| {
        let error = run.repeat(opsmith, TOLERANCE).with_context(|| run.program.clone());
        error.map(|error| largest.max(error))
    })?;
    // A match means little if another input would have matched too.
    let effect = runs[0].error_of("swapped.npz", f64::INFINITY)?;
    let noise = runs[0].error_of("nudged.npz", f64::INFINITY)?;
    println!(
        "{model}: largest error {error:.1e}; TensorFlow's result moves by {noise:.1e} with the \
         input's last bit, and by {effect:.1e} with another input"
    );
    ensure!(effect > 10.0 * TOLERANCE, "the input hardly affects the output");
    Ok(())
}
