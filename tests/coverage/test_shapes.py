from layoutfuzz.coverage.shapes import shapes_of


def test_ptx_shapes_know_widths_and_order_but_no_operands():
    text = "ld.global.b32 %r1, [%rd1];\n\t@%p1 st.shared.v2.b32 [%r7], {%r1, %r2};\nadd.s32 %r1, %r1, 1;\nbar.sync 0;"
    assert shapes_of(text, is_amd=False) == {"st.shared.v2.b32", "bar.sync", "st.shared, bar.sync"}


def test_llvm_shapes():
    text = """
      %1 = load <4 x i32>, ptr addrspace(1) %0
      store <2 x half> %2, ptr addrspace(3) %3, align 4
      %4 = tail call i32 @llvm.amdgcn.ds.bpermute(i32 %5, i32 %6)
    """
    assert shapes_of(text, is_amd=True) == {"store <2 x half>", "ds.bpermute", "store, ds.bpermute"}
