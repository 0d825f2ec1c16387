// RUN: triton-opt %s --triton-nvidia-gpu-plan-cta

#blocked = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [2, 16], warpsPerCTA = [1, 1], order = [1, 0], CGALayout = [[1, 0]]}>
#blocked1 = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [32, 1], warpsPerCTA = [1, 1], order = [1, 0], CGALayout = [[1, 0]]}>
#blocked2 = #ttg.blocked<{sizePerThread = [2, 2], threadsPerWarp = [4, 8], warpsPerCTA = [1, 1], order = [1, 0], CGALayout = [[1, 0]]}>
#blocked3 = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [1], order = [0], CGALayout = [[1]]}>
#blocked4 = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [32, 1], warpsPerCTA = [1, 1], order = [0, 1], CGALayout = [[1, 0]]}>
#blocked5 = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [1, 32], warpsPerCTA = [1, 1], order = [0, 1], CGALayout = [[0, 1]]}>
#blocked6 = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [4, 8], warpsPerCTA = [1, 1], order = [1, 0], CGALayout = [[0, 1]]}>
#blocked7 = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [8, 4], warpsPerCTA = [1, 1], order = [1, 0], CGALayout = [[1, 0]]}>
module attributes {"ttg.num-ctas" = 2 : i32, "ttg.num-warps" = 1 : i32, ttg.target = "cuda:100", "ttg.threads-per-warp" = 32 : i32} {
  tt.func public @kernel(%arg0: !tt.ptr<f32> {tt.divisibility = 16 : i32}) attributes {noinline = false} {
    %cst = arith.constant dense<0.000000e+00> : tensor<16x16xf16, #blocked>
    %c1_i32 = arith.constant 1 : i32
    %c3_i32 = arith.constant 3 : i32
    %c0_i32 = arith.constant 0 : i32
    %cst_0 = arith.constant dense<16> : tensor<16x1xi32, #blocked1>
    %cst_1 = arith.constant dense<0.000000e+00> : tensor<16x16xf32, #blocked>
    %0 = scf.for %arg1 = %c0_i32 to %c3_i32 step %c1_i32 iter_args(%arg2 = %cst_1) -> (tensor<16x16xf32, #blocked>)  : i32 {
      %18 = arith.truncf %arg2 : tensor<16x16xf32, #blocked> to tensor<16x16xf16, #blocked>
      %19 = ttg.convert_layout %cst : tensor<16x16xf16, #blocked> -> tensor<16x16xf16, #ttg.dot_op<{opIdx = 0, parent = #blocked2}>>
      %20 = ttg.convert_layout %18 : tensor<16x16xf16, #blocked> -> tensor<16x16xf16, #ttg.dot_op<{opIdx = 1, parent = #blocked2}>>
      %21 = ttg.convert_layout %arg2 : tensor<16x16xf32, #blocked> -> tensor<16x16xf32, #blocked2>
      %22 = tt.dot %19, %20, %21, inputPrecision = tf32 : tensor<16x16xf16, #ttg.dot_op<{opIdx = 0, parent = #blocked2}>> * tensor<16x16xf16, #ttg.dot_op<{opIdx = 1, parent = #blocked2}>> -> tensor<16x16xf32, #blocked2>
      %23 = ttg.convert_layout %22 : tensor<16x16xf32, #blocked2> -> tensor<16x16xf32, #blocked>
      scf.yield %23 : tensor<16x16xf32, #blocked>
    }
    %1 = tt.make_range {end = 16 : i32, start = 0 : i32} : tensor<16xi32, #blocked3>
    %2 = ttg.convert_layout %1 : tensor<16xi32, #blocked3> -> tensor<16xi32, #ttg.slice<{dim = 1, parent = #blocked4}>>
    %3 = tt.expand_dims %2 {axis = 1 : i32} : tensor<16xi32, #ttg.slice<{dim = 1, parent = #blocked4}>> -> tensor<16x1xi32, #blocked4>
    %4 = ttg.convert_layout %3 : tensor<16x1xi32, #blocked4> -> tensor<16x1xi32, #blocked1>
    %5 = arith.muli %4, %cst_0 : tensor<16x1xi32, #blocked1>
    %6 = ttg.convert_layout %1 : tensor<16xi32, #blocked3> -> tensor<16xi32, #ttg.slice<{dim = 0, parent = #blocked5}>>
    %7 = tt.expand_dims %6 {axis = 0 : i32} : tensor<16xi32, #ttg.slice<{dim = 0, parent = #blocked5}>> -> tensor<1x16xi32, #blocked5>
    %8 = ttg.convert_layout %7 : tensor<1x16xi32, #blocked5> -> tensor<1x16xi32, #blocked6>
    %9 = tt.broadcast %5 : tensor<16x1xi32, #blocked1> -> tensor<16x16xi32, #blocked1>
    %10 = ttg.convert_layout %9 : tensor<16x16xi32, #blocked1> -> tensor<16x16xi32, #blocked>
    %11 = tt.broadcast %8 : tensor<1x16xi32, #blocked6> -> tensor<16x16xi32, #blocked6>
    %12 = ttg.convert_layout %11 : tensor<16x16xi32, #blocked6> -> tensor<16x16xi32, #blocked>
    %13 = arith.addi %10, %12 : tensor<16x16xi32, #blocked>
    %14 = tt.splat %arg0 : !tt.ptr<f32> -> tensor<16x16x!tt.ptr<f32>, #blocked>
    %15 = tt.addptr %14, %13 : tensor<16x16x!tt.ptr<f32>, #blocked>, tensor<16x16xi32, #blocked>
    %16 = ttg.convert_layout %15 : tensor<16x16x!tt.ptr<f32>, #blocked> -> tensor<16x16x!tt.ptr<f32>, #blocked7>
    %17 = ttg.convert_layout %0 : tensor<16x16xf32, #blocked> -> tensor<16x16xf32, #blocked7>
    tt.store %16, %17 : tensor<16x16x!tt.ptr<f32>, #blocked7>
    tt.return
  }
}
