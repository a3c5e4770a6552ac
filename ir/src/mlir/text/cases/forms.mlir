// Each form that the reader knows.
#map = affine_map<(d0) -> (d0 + 1)>
!row = tensor<4xf32>
module @demo attributes {any.note = "é"} {
  "any.use"(%later) : (i32) -> ()
  %later = "any.make"() : () -> i32 loc("file.py":1:2 to :9)
  func.func private @declared(!row {any.flag}) -> (i1 {any.level = 2 : i8})
  func.func @branches(%flag: i1 loc(unknown), %row: !row) -> i1 {
    "any.branch"(%flag)[^first, ^first] <{weights = array<i32: 1, 3>}> {map = #map} : (i1) -> ()
  ^last:
    return %pair#1 : i1
  ^first:
    %pair:2 = "any.pair"() ({
    ^entry(%inner: index):
      "any.yield"(%row) : (!row) -> ()
    }, {
    }, {
    ^empty:
    }) : () -> (f32, i1) loc(#named)
    %called = call @declared(%row) : (!row) -> i1
    "any.jump"()[^last] {data = dense_resource<blob> : tensor<1xi8>} : () -> ()
  }
  "builtin.module"() ({
  ^bb0:
  }) : () -> ()
}
#named = loc(callsite(fused<"why">["Pair:", "pair@branches"] at "caller"("file.py":3:4)))
{-#
  dialect_resources: {builtin: {blob: "0x0100000007"}}
#-}
