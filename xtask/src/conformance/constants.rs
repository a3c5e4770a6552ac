//! Tensors of every dtype, as TensorFlow writes them, through the model and back to TensorFlow.

use crate::tools::{peer_script, run, scratch};
use anyhow::{Context, Result, ensure};
use opsmith_model::AttrValue;
use opsmith_proto::{self as proto, GraphDef};
use std::fs;

pub fn check() -> Result<()> {
    let folder = scratch("constants")?;
    let [theirs, text, ours] =
        ["constants.pb", "constants.pbtxt", "ours.pb"].map(|it| folder.join(it));
    run(peer_script("messages.py")?.arg("constants").arg(&folder))?;
    let mut graph: GraphDef = proto::decode(fs::read(&theirs)?.into())?;
    ensure!(graph == proto::parse_text(&fs::read_to_string(text)?)?, "text and binary differ");
    for node in &mut graph.node {
        for value in node.attr.values_mut() {
            let read = AttrValue::try_from(&*value).context(node.name.clone())?;
            *value = (&read).try_into()?;
        }
    }
    fs::write(&ours, proto::encode(&graph))?;
    run(peer_script("messages.py")?.arg("same-values").args([theirs, ours]))?;
    println!("{} constants keep their values", graph.node.len());
    Ok(())
}
