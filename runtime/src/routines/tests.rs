//! Small results that TensorFlow 2.22.1 gave. `cargo xtask conformance kernels` has many more.

use crate::Runtime;
use opsmith_generated::tf;
use opsmith_ir::{BString, Graph, Result, Tensor, bf16, of};

fn counting(shape: &[usize]) -> Result<Tensor<f32>> {
    Tensor::from_fn(shape, |at| at as f32)
}

#[test]
fn floor_division_rounds_down_in_integers_and_floats() -> Result<()> {
    let eager = &mut Runtime::new().eager();
    let (x, y) = (Tensor::from([7i32, -7, 7, i32::MIN]), Tensor::from([2i32, 2, -2, -1]));
    assert_eq!(tf::floor_div(&x, &y).build(eager)?.data(), [3, -4, -4, i32::MIN]);
    assert_eq!(tf::floor_mod(&x, &y).build(eager)?.data(), [1, 1, -1, 0]);
    assert!(tf::floor_div(&x, Tensor::scalar(0i32)).build(eager).is_err());
    let (x, y) = (Tensor::from([7f32, -7.]), Tensor::scalar(2f32));
    assert_eq!(tf::floor_div(&x, &y).build(eager)?.data(), [3., -4.]);
    Ok(())
}

#[test]
fn kernels_take_over_where_a_body_ends() -> Result<()> {
    let eager = &mut Runtime::new().eager();
    let words = Tensor::vector(["a", "bc"].map(BString::from));
    assert_eq!(tf::add(&words, &words).build(eager)?.data(), ["aa", "bcbc"]);
    let first = Tensor::scalar(BString::from("a"));
    assert_eq!(tf::equal(&words, first).build(eager)?.data(), [true, false]);

    let (two, three) = (counting(&[2])?, counting(&[3])?);
    let compare = || tf::not_equal(&two, &three);
    assert!(compare().build(eager).is_err());
    assert_eq!(compare().incompatible_shape_error(false).build(eager)?, Tensor::scalar(true));

    let truncated = tf::cast(Tensor::scalar(1.999f32), of::<bf16>()).truncate(true).build(eager)?;
    assert_eq!(truncated.data(), [bf16::from_f32(255. / 128.)]);
    Ok(())
}

#[test]
fn the_search_for_an_extreme_passes_over_nan() -> Result<()> {
    let eager = &mut Runtime::new().eager();
    let x = Tensor::from([f32::NAN, 2., 5., 5.]);
    assert_eq!(tf::arg_max(&x, Tensor::scalar(0i32)).build(eager)?.data(), [2]);
    Ok(())
}

#[test]
fn a_convolution_is_the_same_at_once_and_fused() -> Result<()> {
    let (images, filter) = (counting(&[1, 3, 3, 1])?, counting(&[2, 2, 1, 1])?);
    let (runtime, strides, same) = (Runtime::new(), [1, 2, 2, 1], tf::Conv2dPadding::Same);
    let at_once = tf::conv2d(&images, &filter, &strides, same).build(&mut runtime.eager())?;
    assert_eq!(at_once, Tensor::new([1, 2, 2, 1], [19., 10., 7., 0.])?);

    let mut graph = Graph::new();
    let x = tf::constant(images.clone()).build(&mut graph)?;
    let filter = tf::constant(filter).build(&mut graph)?;
    let y =
        tf::relu6(tf::conv2d(x, filter, &strides, same).build(&mut graph)?).build(&mut graph)?;
    assert_eq!(runtime.session(graph).feed(x, &images).fetch(y)?.data(), [6., 6., 6., 0.]);
    Ok(())
}

#[test]
fn a_mirror_may_repeat_the_edge() -> Result<()> {
    let eager = &mut Runtime::new().eager();
    let (x, paddings) = (Tensor::from([1i32, 2, 3]), Tensor::from([[2i32, 1]]));
    let mut mirrored = |mode| tf::mirror_pad(&x, &paddings, mode).build(eager);
    assert_eq!(mirrored(tf::MirrorPadMode::Reflect)?.data(), [3, 2, 1, 2, 3, 2]);
    assert_eq!(mirrored(tf::MirrorPadMode::Symmetric)?.data(), [2, 1, 1, 2, 3, 3]);
    Ok(())
}

#[test]
fn a_bad_index_is_named() -> Result<()> {
    let gather = tf::gather_nd(counting(&[2, 3])?, Tensor::from([[1i32, 3]]));
    let message = gather.build(&mut Runtime::new().eager()).unwrap_err().to_string();
    assert!(message.ends_with("index [1, 3] is out of range for shape [2, 3]"), "{message}");
    Ok(())
}

#[test]
fn the_text_of_repeated_strings_counts_against_the_limit() {
    let eager = &mut Runtime::new().eager();
    let long = BString::from(vec![b'x'; 1 << 20]);
    let (one, row) = (Tensor::scalar(long.clone()), Tensor::vector([long.clone()]));
    let (size, table) = (Tensor::from([10_000i32]), Tensor::vector([long, BString::default()]));
    let indices = |index: i32| Tensor::new([10_000, 1], vec![index; 10_000]).unwrap();
    let axis = Tensor::scalar(0i32);
    for result in [
        tf::fill(&size, &one).build(eager),
        tf::tile(&row, &size).build(eager),
        tf::broadcast_to(&row, &size).build(eager),
        tf::gather_v2(&table, indices(0), &axis).build(eager),
        tf::gather_nd(&table, indices(0)).build(eager),
        tf::pad_v2(&row, Tensor::from([[0i32, 10_000]]), &one).build(eager),
    ] {
        assert!(result.is_err_and(|error| error.to_string().contains("limit of 8 GiB")));
    }
    assert!(tf::gather_v2(&table, indices(1), &axis).build(eager).is_ok());
}
