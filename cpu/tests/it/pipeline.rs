use crate::support::{binary, cpus, dirty, floats, tensor};
use opsmith_cpu::{Loop, Pipeline, Read, Reduction, Sequence, View, Work};
use opsmith_model::body::Binary;
use opsmith_model::{DType, Result};

const SHAPE: [usize; 2] = [300, 333];

fn read(tensor: usize, view: View) -> Read {
    Read { tensor, dtype: DType::F32, view }
}

/// Subtracts from tensor 0 the largest of each row, as `rows` reads them, and gives tensor 2.
fn centring(rows: View) -> Result<Pipeline> {
    let (whole, mut sequence) = (read(0, View::of(&SHAPE)), Sequence::default());
    let largest = Work::Reduce(Loop::identity(DType::F32), Reduction::Max, vec![1]);
    sequence.push(Loop::new(largest, &SHAPE, vec![whole.clone()], &[1])?);
    let difference = Work::Map(binary(DType::F32, Binary::Sub));
    sequence.push(Loop::new(difference, &SHAPE, vec![whole, read(1, rows)], &[2])?);
    Pipeline::new(&sequence, &[0], &[2])
}

#[test]
fn an_output_in_place_equals_one_apart_in_any_order_of_rows() -> Result<()> {
    let ([height, width], rows) = (SHAPE, View::of(&[SHAPE[0], 1]));
    let x = tensor(DType::F32, &SHAPE, |at| at as f64);
    for (rows, is_reversed) in [(rows.clone(), false), (rows.cut(0, 299, -1, height), true)] {
        let row = |at| if is_reversed { height - 1 - at / width } else { at / width };
        let expected = (0..x.len()).map(|at| at as f64 - ((row(at) + 1) * width - 1) as f64);
        let (pipeline, expected) = (centring(rows)?, Vec::from_iter(expected));
        for cpu in cpus() {
            let (mut apart, mut in_place) = ([dirty(DType::F32, &SHAPE)], x.clone());
            pipeline.run(&cpu, &[&x], &mut apart)?;
            pipeline.run_in_place(&cpu, &[], 0, &mut in_place)?;
            assert!(floats(&apart[0]) == expected && floats(&in_place) == expected, "{cpu:?}");
        }
    }
    Ok(())
}

#[test]
fn reads_that_leave_their_tensors_are_refused() {
    let [past_the_end, of_another_size] = [View::of(&[300, 1]).cut(0, 1, 1, 300), View::of(&SHAPE)];
    let refusal = |rows| centring(rows).err().unwrap().to_string();
    assert!(refusal(past_the_end).contains("leave the tensor"));
    assert!(refusal(of_another_size).contains("tensor 1 is not as it is read"));
}
