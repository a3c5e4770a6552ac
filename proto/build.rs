//! Compiles `tensorflow.proto`, with no `protoc`.

use prost::Message;
use std::{env, error::Error, fs, path::Path};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=tensorflow.proto");
    let descriptors = protox::compile(["tensorflow.proto"], ["."])?;
    fs::write(
        Path::new(&env::var("OUT_DIR")?).join("descriptors.pb"),
        descriptors.encode_to_vec(),
    )?;
    prost_build::Config::new()
        .btree_map(["."])
        .bytes([".tensorflow.TensorProto.tensor_content"])
        .disable_comments(["."])
        .enable_type_names()
        .compile_fds(descriptors)?;
    Ok(())
}
