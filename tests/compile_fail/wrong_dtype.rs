use opsmith::{Graph, Runtime, Tensor, of, tf};

fn main() -> opsmith::Result<()> {
    let g = &mut Graph::new();
    let x = tf::placeholder(of::<f32>()).build(g)?;
    let n = tf::placeholder(of::<i32>()).build(g)?;

    let _ = tf::erf(n);
    let _ = tf::mul(x, n);
    let _ = tf::sum(x, x);
    let _ = tf::logical_not(x);
    let _ = tf::neg(x).build(&mut Runtime::new().eager());
    let _: Tensor<f64> = tf::neg(Tensor::scalar(1f32)).build(&mut Runtime::new().eager())?;
    Ok(())
}
