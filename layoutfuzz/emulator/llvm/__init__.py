"""Decodes the optimised LLVM IR of the AMD backend, with its AMDGPU intrinsics, for the core to run."""
