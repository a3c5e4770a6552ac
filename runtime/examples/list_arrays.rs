//! Lists the arrays of `.npz` files.

use opsmith_runtime::npy;

fn main() -> opsmith_model::Result<()> {
    for path in std::env::args_os().skip(1) {
        for (key, tensor) in npy::read_npz(path)? {
            println!("{key}  {}{:?}", tensor.dtype(), tensor.shape());
        }
    }
    Ok(())
}
