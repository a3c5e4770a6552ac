// Ops of several upstream dialects, for opsmith to read and print.
#same = affine_map<(i) -> (i)>
module @dialects {
  memref.global "private" constant @table : memref<2xi8> = dense<[1, -2]> {alignment = 64}
  func.func private @outside(i32 {llvm.noundef}) -> (f64 {llvm.noundef})

  func.func @blocks(%flag: i1, %n: i32) -> f64 {
    cf.cond_br %flag, ^choose(%n : i32), ^define
  ^finish:
    %real = call @outside(%sum) : (i32) -> f64
    return %real : f64
  ^choose(%chosen: i32):
    cf.switch %chosen : i32, [default: ^define, 7: ^choose(%n : i32)]
  ^define:
    %sum = arith.addi %n, %n overflow<nsw> : i32
    cf.br ^finish
  }

  func.func @loops(%rows: tensor<?x4xf32>, %buffer: memref<8xf32, strided<[2]>>) -> (f32, tensor<2x4xf32>) {
    %zero = arith.constant 0 : index
    %one = arith.constant 1 : index
    %start = arith.constant -1.5e-3 : f32
    %len = tensor.dim %rows, %zero : tensor<?x4xf32>
    %total:2 = scf.for %i = %zero to %len step %one iter_args(%a = %start, %b = %start) -> (f32, f32) {
      %item = tensor.extract %rows[%i, %one] : tensor<?x4xf32>
      %less = arith.cmpf olt, %item, %b : f32
      scf.if %less {
        memref.store %item, %buffer[%i] : memref<8xf32, strided<[2]>>
      }
      %next = arith.addf %a, %item fastmath<nnan,ninf> : f32
      scf.yield %next, %item : f32, f32
    }
    %slice = tensor.extract_slice %rows[%one, 0] [2, 4] [1, 1] : tensor<?x4xf32> to tensor<2x4xf32>
    return %total#1, %slice : f32, tensor<2x4xf32>
  }

  func.func @structured(%x: tensor<4xf16>, %v: vector<2x[4]xbf16>) -> (tensor<4xf16>, vector<[4]x2xbf16>) {
    %weights = arith.constant dense<[0.1, 0x7C00, -0.0, 65504.0]> : tensor<4xf16>
    %y = linalg.generic {indexing_maps = [#same, #same], iterator_types = ["parallel"]}
        ins(%x : tensor<4xf16>) outs(%weights : tensor<4xf16>) {
    ^body(%in: f16, %out: f16):
      %root = math.sqrt %in : f16
      linalg.yield %root : f16
    } -> tensor<4xf16>
    %turned = vector.transpose %v, [1, 0] : vector<2x[4]xbf16> to vector<[4]x2xbf16>
    return %y, %turned : tensor<4xf16>, vector<[4]x2xbf16>
  }

  module @inner {
    llvm.func @sum(%a: i64) -> i64 {
      %twice = llvm.add %a, %a overflow<nuw> : i64
      llvm.return %twice : i64
    }
  }
}
