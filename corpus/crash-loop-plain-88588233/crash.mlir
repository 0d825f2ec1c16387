// RUN: triton-opt %s --nvgpu-warp-specialization='dump-intermediate-steps=false num-stages=3'

#blocked = #ttg.blocked<{sizePerThread = [4, 4], threadsPerWarp = [2, 16], warpsPerCTA = [4, 1], order = [1, 0]}>
#blocked1 = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [2, 16], warpsPerCTA = [4, 1], order = [1, 0]}>
#mma = #ttg.nvidia_mma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [4, 1], instrShape = [16, 64, 32]}>
#shared = #ttg.nvmma_shared<{swizzlingByteWidth = 64, transposed = true, elementBitWidth = 8}>
#shared1 = #ttg.nvmma_shared<{swizzlingByteWidth = 64, transposed = false, elementBitWidth = 8}>
#smem = #ttg.shared_memory
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32, "ttng.two-ctas" = false} {
  tt.func public @kernel(%arg0: !tt.ptr<i8> {tt.divisibility = 16 : i32}, %arg1: !tt.ptr<i32> {tt.divisibility = 16 : i32}) attributes {noinline = false} {
    %cst = arith.constant dense<0> : tensor<64x64xi8, #ttg.dot_op<{opIdx = 1, parent = #blocked}>>
    %cst_0 = arith.constant dense<64> : tensor<64x1xi32, #blocked1>
    %c0_i32 = arith.constant 0 : i32
    %c2_i32 = arith.constant 2 : i32
    %c1_i32 = arith.constant 1 : i32
    %cst_1 = arith.constant dense<0> : tensor<64x64xi32, #mma>
    %0 = ttg.local_alloc %cst : (tensor<64x64xi8, #ttg.dot_op<{opIdx = 1, parent = #blocked}>>) -> !ttg.memdesc<64x64xi8, #shared, #smem>
    %1 = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 1, parent = #blocked1}>>
    %2 = tt.expand_dims %1 {axis = 1 : i32} : tensor<64xi32, #ttg.slice<{dim = 1, parent = #blocked1}>> -> tensor<64x1xi32, #blocked1>
    %3 = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked1}>>
    %4 = tt.expand_dims %3 {axis = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked1}>> -> tensor<1x64xi32, #blocked1>
    %5 = tt.broadcast %2 : tensor<64x1xi32, #blocked1> -> tensor<64x64xi32, #blocked1>
    %6 = tt.broadcast %4 : tensor<1x64xi32, #blocked1> -> tensor<64x64xi32, #blocked1>
    %7 = arith.addi %5, %6 : tensor<64x64xi32, #blocked1>
    %8 = tt.splat %arg0 : !tt.ptr<i8> -> tensor<64x64x!tt.ptr<i8>, #blocked1>
    %9 = tt.addptr %8, %7 : tensor<64x64x!tt.ptr<i8>, #blocked1>, tensor<64x64xi32, #blocked1>
    %10 = scf.for %arg2 = %c0_i32 to %c2_i32 step %c1_i32 iter_args(%arg3 = %cst_1) -> (tensor<64x64xi32, #mma>)  : i32 {
      %17 = tt.splat %arg2 : i32 -> tensor<64x64xi32, #blocked1>
      %18 = tt.addptr %9, %17 : tensor<64x64x!tt.ptr<i8>, #blocked1>, tensor<64x64xi32, #blocked1>
      %19 = tt.load %18 : tensor<64x64x!tt.ptr<i8>, #blocked1>
      %20 = ttg.local_alloc %19 : (tensor<64x64xi8, #blocked1>) -> !ttg.memdesc<64x64xi8, #shared1, #smem>
      %21 = ttng.warp_group_dot %20, %0, %cst_1 {inputPrecision = 0 : i32} : !ttg.memdesc<64x64xi8, #shared1, #smem> * !ttg.memdesc<64x64xi8, #shared, #smem> -> tensor<64x64xi32, #mma>
      scf.yield %21 : tensor<64x64xi32, #mma>
    } {tt.warp_specialize}
    %11 = arith.muli %2, %cst_0 : tensor<64x1xi32, #blocked1>
    %12 = tt.broadcast %11 : tensor<64x1xi32, #blocked1> -> tensor<64x64xi32, #blocked1>
    %13 = arith.addi %12, %6 : tensor<64x64xi32, #blocked1>
    %14 = tt.splat %arg1 : !tt.ptr<i32> -> tensor<64x64x!tt.ptr<i32>, #blocked1>
    %15 = tt.addptr %14, %13 : tensor<64x64x!tt.ptr<i32>, #blocked1>, tensor<64x64xi32, #blocked1>
    %16 = ttg.convert_layout %10 : tensor<64x64xi32, #mma> -> tensor<64x64xi32, #blocked1>
    tt.store %15, %16 : tensor<64x64x!tt.ptr<i32>, #blocked1>
    tt.return
  }
}
