module @demo attributes {any.note = "\C3\A9"} {
  %0 = "any.make"() : () -> i32
  "any.use"(%0) : (i32) -> ()
  func.func private @declared(tensor<4xf32> {any.flag}) -> (i1 {any.level = 2 : i8})
  func.func @branches(%arg0: i1, %arg1: tensor<4xf32>) -> i1 {
    "any.branch"(%arg0)[^bb2, ^bb2] <{weights = array<i32: 1, 3>}> {map = affine_map<(d0) -> (d0 + 1)>} : (i1) -> ()
  ^bb1:
    func.return %1#1 : i1
  ^bb2:
    %1:2 = "any.pair"() ({
    ^bb0(%arg2: index):
      "any.yield"(%arg1) : (tensor<4xf32>) -> ()
    }, {
    }, {
    ^bb0:
    }) : () -> (f32, i1) loc("pair")
    %2 = func.call @declared(%arg1) : (tensor<4xf32>) -> i1
    "any.jump"()[^bb1] {data = dense_resource<blob> : tensor<1xi8>} : () -> ()
  }
  module {
  }
}
{-#
  dialect_resources: {builtin: {blob: "0x0100000007"}}
#-}
