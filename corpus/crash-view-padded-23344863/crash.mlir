// RUN: triton-opt %s --convert-triton-gpu-to-llvm='compute-capability=90 ptx-version=94'

#blocked = #ttg.blocked<{sizePerThread = [1, 1, 1, 1], threadsPerWarp = [1, 1, 16, 2], warpsPerCTA = [1, 1, 1, 1], order = [3, 2, 1, 0]}>
#shared = #ttg.padded_shared<[1:+1] {order = [3, 2, 1, 0], shape = [1, 1, 16, 2]}>
#smem = #ttg.shared_memory
module attributes {ttg.global_scratch_memory_alignment = 1 : i32, ttg.global_scratch_memory_size = 0 : i32, "ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 1 : i32, ttg.profile_scratch_memory_alignment = 1 : i32, ttg.profile_scratch_memory_size = 0 : i32, ttg.shared = 504 : i32, ttg.target = "cuda:90", ttg.tensor_memory_size = 0 : i32, "ttg.threads-per-warp" = 32 : i32, "ttg.total-num-warps" = 1 : i32, "ttng.two-ctas" = false} {
  tt.func public @kernel(%arg0: !tt.ptr<i64> {tt.divisibility = 16 : i32}) attributes {noinline = false, ttg.global_scratch_memory_alignment = 1 : i32, ttg.global_scratch_memory_size = 0 : i32, ttg.profile_scratch_memory_alignment = 1 : i32, ttg.profile_scratch_memory_size = 0 : i32} {
    %cst = arith.constant dense<2> : tensor<1x1x16x1xi32, #blocked>
    %c0_i32 = arith.constant 0 : i32
    %0 = tt.make_range {end = 16 : i32, start = 0 : i32} : tensor<16xi32, #ttg.slice<{dim = 0, parent = #ttg.slice<{dim = 1, parent = #ttg.slice<{dim = 3, parent = #blocked}>}>}>>
    %1 = tt.expand_dims %0 {axis = 0 : i32} : tensor<16xi32, #ttg.slice<{dim = 0, parent = #ttg.slice<{dim = 1, parent = #ttg.slice<{dim = 3, parent = #blocked}>}>}>> -> tensor<1x16xi32, #ttg.slice<{dim = 1, parent = #ttg.slice<{dim = 3, parent = #blocked}>}>>
    %2 = tt.expand_dims %1 {axis = 1 : i32} : tensor<1x16xi32, #ttg.slice<{dim = 1, parent = #ttg.slice<{dim = 3, parent = #blocked}>}>> -> tensor<1x1x16xi32, #ttg.slice<{dim = 3, parent = #blocked}>>
    %3 = tt.expand_dims %2 {axis = 3 : i32} : tensor<1x1x16xi32, #ttg.slice<{dim = 3, parent = #blocked}>> -> tensor<1x1x16x1xi32, #blocked>
    %4 = arith.muli %3, %cst : tensor<1x1x16x1xi32, #blocked>
    %5 = tt.make_range {end = 2 : i32, start = 0 : i32} : tensor<2xi32, #ttg.slice<{dim = 0, parent = #ttg.slice<{dim = 1, parent = #ttg.slice<{dim = 2, parent = #blocked}>}>}>>
    %6 = tt.expand_dims %5 {axis = 0 : i32} : tensor<2xi32, #ttg.slice<{dim = 0, parent = #ttg.slice<{dim = 1, parent = #ttg.slice<{dim = 2, parent = #blocked}>}>}>> -> tensor<1x2xi32, #ttg.slice<{dim = 1, parent = #ttg.slice<{dim = 2, parent = #blocked}>}>>
    %7 = tt.expand_dims %6 {axis = 1 : i32} : tensor<1x2xi32, #ttg.slice<{dim = 1, parent = #ttg.slice<{dim = 2, parent = #blocked}>}>> -> tensor<1x1x2xi32, #ttg.slice<{dim = 2, parent = #blocked}>>
    %8 = tt.expand_dims %7 {axis = 2 : i32} : tensor<1x1x2xi32, #ttg.slice<{dim = 2, parent = #blocked}>> -> tensor<1x1x1x2xi32, #blocked>
    %9 = tt.broadcast %4 : tensor<1x1x16x1xi32, #blocked> -> tensor<1x1x16x2xi32, #blocked>
    %10 = tt.broadcast %8 : tensor<1x1x1x2xi32, #blocked> -> tensor<1x1x16x2xi32, #blocked>
    %11 = arith.addi %9, %10 : tensor<1x1x16x2xi32, #blocked>
    %12 = tt.splat %arg0 : !tt.ptr<i64> -> tensor<1x1x16x2x!tt.ptr<i64>, #blocked>
    %13 = tt.addptr %12, %11 : tensor<1x1x16x2x!tt.ptr<i64>, #blocked>, tensor<1x1x16x2xi32, #blocked>
    %14 = tt.load %13 : tensor<1x1x16x2x!tt.ptr<i64>, #blocked>
    %15 = tt.int_to_ptr %14 : tensor<1x1x16x2xi64, #blocked> -> tensor<1x1x16x2x!tt.ptr<f32>, #blocked>
    %16 = ttg.local_alloc {allocation.offset = 0 : i32} : () -> !ttg.memdesc<1x1x1x16x2x!tt.ptr<f32>, #shared, #smem, mutable>
    %17 = ttg.memdesc_index %16[%c0_i32] : !ttg.memdesc<1x1x1x16x2x!tt.ptr<f32>, #shared, #smem, mutable> -> !ttg.memdesc<1x1x16x2x!tt.ptr<f32>, #shared, #smem, mutable>
    ttg.local_store %15, %17 : tensor<1x1x16x2x!tt.ptr<f32>, #blocked> -> !ttg.memdesc<1x1x16x2x!tt.ptr<f32>, #shared, #smem, mutable>
    tt.return
  }
}
