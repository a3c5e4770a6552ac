//! Compiles the `.proto` files, with no `protoc`.

use prost::Message;
use std::{env, error::Error, fs, path::Path};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rustc-check-cfg=cfg(fuzzing)");
    let files = ["tensorflow.proto", "saved_model.proto"];
    files.iter().for_each(|file| println!("cargo::rerun-if-changed={file}"));
    let descriptors = protox::compile(files, ["."])?;
    fs::write(
        Path::new(&env::var("OUT_DIR")?).join("descriptors.pb"),
        descriptors.encode_to_vec(),
    )?;
    prost_build::Config::new()
        .btree_map(["."])
        .bytes([".tensorflow.TensorProto.tensor_content", ".tensorflow.EncodedNodes.node"])
        // Each node's map of attrs has room for several values, so they must be small.
        .boxed(".tensorflow.AttrValue.value.list")
        .boxed(".tensorflow.AttrValue.value.tensor")
        .boxed(".tensorflow.AttrValue.value.func")
        .disable_comments(["."])
        .enable_type_names()
        .compile_fds(descriptors)?;
    Ok(())
}
