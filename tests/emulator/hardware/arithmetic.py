"""Samples of the instructions that each thread carries out on its own registers."""

from tests.emulator.hardware.sample import forms, snippets

INTEGERS = [
    *forms("<add,sub,mul.lo,mul.hi,min,max,div,rem>.<s,u><16,32,64> <add,min,max>.<s,u>16x2", "T T"),
    *forms("mad.<lo,hi>.<s,u><16,32,64>", "T T T"),
    *forms("mul.wide.<s,u><16,32>", "T T", "W"),
    *forms("mad.wide.<s,u><16,32>", "T T W", "W"),
    *forms("<neg,abs>.s<16,32,64> <not,mov>.<pred,b16,b32,b64> brev.b<32,64> mov.f<32,64>", "T"),
    *forms("<and,or,xor>.<pred,b16,b32,b64>", "T T"),
    *forms("shl.b<16,32,64> shr.<b,s,u><16,32,64>", "T u32:shift"),
    *forms("shf.<l,r>.<wrap,clamp>.b32", "T T u32:shift"),
    *forms("bfe.<s,u><32,64>", "T u32:shift u32:shift"),
    *forms("bfi.b<32,64>", "T T u32:shift u32:shift"),
    *forms("<popc,clz>.b<32,64> bfind<,.shiftamt>.<s,u><32,64>", "T", "u32"),
    *forms("prmt.b32", "T:any T:any T:any"),
    *forms("<dp4a,dp2a.lo,dp2a.hi>.<s,u>32.<s,u>32", "T S u32"),
    *forms("selp.<b16,s32,b64,f32,f64>", "T T pred"),
    *snippets("lop3.b32 d0, a, b, c, <0,1,0x1e,0x6a,0x80,0x96,0xca,0xe8,0xff>;", "b32:any b32:any b32:any"),
    *snippets("prmt.b32 d0, a, b, <0x5410U,0x7632U,0x8880U,0xbbb3U>;", "b32:any b32:any"),
    *snippets("bfe.<s,u>32 d0, a, <0,8,30>, <0,1,8>;", "b32:any"),
    *snippets("add.s32 d0, a, <-1,0x80000000,0b101,4294967295U>;", "s32"),
    *snippets("mov.b32 d0, {a, b}; mov.b32 {d1, _}, d0;", "b16:any b16:any", "b32 b16"),
    *snippets("mov.b64 {d0, d1, h0, h1}, a; mov.b64 d2, {h1, h0, d1, d0};", "b64:any", "b16 b16 b64"),
    *snippets("mov.b64 {d0, d1}, a; mov.b64 d2, {d1, d0};", "b64:any", "b32 b32 b64"),
    *forms("<min,max>.relu.<s32,s16x2>", "T T"),
    *forms("sad.<s,u><16,32,64>", "T T T"),
    *forms("szext.<wrap,clamp>.<s,u>32", "T u32:shift"),
    *forms("bmsk.<wrap,clamp>.b32", "u32:shift u32:shift"),
    *forms("prmt.b32.<f4e,b4e,rc8,ecl,ecr,rc16>", "T:any T:any T:any"),
    *forms("mov.<s,u><16,32,64>", "T"),
    *forms("selp.<s16,u16,b32,u32,s64,u64>", "T T pred"),
    *(
        sample
        for kind in ("s32", "u32", "s64", "u64")
        for chain in (
            "add.cc.T d0, a, b; addc.cc.T d1, c, e; addc.T d2, 0, 0;",
            "sub.cc.T d0, a, b; subc.cc.T d1, c, e; subc.T d2, 0, 0;",
            "mad.lo.cc.T d0, a, b, c; madc.lo.cc.T d1, a, c, e; madc.lo.T d2, a, b, 0;",
            *["mad.hi.cc.T d0, a, b, c; madc.hi.cc.T d1, a, c, e; madc.hi.T d2, a, b, 0;"] * (kind[0] == "u"),
        )
        for sample in snippets(chain.replace("T", kind), f"{kind} " * 4, f"{kind} " * 3, warps=8)
    ),
    *snippets("mov.pred d0, <0,-1>;", "", "pred"),
]

_FLOAT = "<f16,f16x2,bf16,bf16x2,f32,f64,ftz.f32,ftz.f16>"
FLOATS = [
    *forms(f"<add,sub,mul,min,max>.{_FLOAT} <add,sub,mul>.rn.<f16,bf16,f32,f64>", "T T"),
    *forms("<min,max>.NaN.<f16,f16x2,bf16,bf16x2,f32> div.rn.<f32,f64,ftz.f32> copysign.f<32,64>", "T T"),
    *forms(f"<neg,abs>.{_FLOAT} <rcp,sqrt>.rn.<f32,f64,ftz.f32>", "T"),
    *forms(f"fma.rn.{_FLOAT} mad.rn.<f32,f64,ftz.f32>", "T T T"),
    *forms("fma.rn.<f16,bf16,f32,f64>", "T T T:tiny"),  # the addend decides a tie
    *forms("div.full<,.ftz>.f32", "T T", tolerance=1e-6),
    *forms("div.approx<,.ftz>.f32", "T:moderate T:moderate", tolerance=1e-6),
    *forms("<rcp,sqrt,rsqrt,ex2,lg2>.approx<,.ftz>.f32", "T", tolerance=1e-6),
    *forms("<sin,cos>.approx<,.ftz>.f32 tanh.approx.f32", "T:moderate", tolerance=1e-4),
    *forms("<add,sub,mul,div>.<rz,rm,rp>.<f32,f64> <add,sub,mul>.rz.ftz.f32", "T T"),
    *forms("<add,sub,mul>.<sat,rn.ftz.sat>.<f16,f16x2,f32> <add,sub,mul>.<rn.ftz.f16x2,rn.bf16x2>", "T T"),
    *forms("<rcp,sqrt>.<rz,rm,rp>.<f32,f64>", "T"),
    *forms("fma.<rz,rm,rp>.<f32,f64,ftz.f32> fma.rn.relu.<f16,f16x2,bf16,bf16x2>", "T T T"),
    *forms("fma.rn<,.ftz>.sat.<f16,f16x2,f32>", "T T T"),
    *forms("<min,max><,.NaN>.xorsign.abs.<f16,f16x2,bf16,bf16x2,f32,ftz.f32>", "T T"),
    *forms("<ex2,tanh>.approx.<f16,f16x2>", "T", tolerance=2e-3),
    *forms("<ex2.approx.ftz,tanh.approx>.<bf16,bf16x2>", "T", tolerance=2e-2),
    *forms("<rcp.approx.ftz,rsqrt.approx,rsqrt.approx.ftz>.f64", "T:moderate", tolerance=1e-5),
    *snippets("add.f32 d0, a, <0f3FC00000,0f80000000,1.5,-0.0,0.0,0d3FF8000000000000>;", "f32", "f32"),
    *snippets("add.f64 d0, a, <0d3FF8000000000000,1.5>;", "f64", "f64"),
]

_TESTS = "<eq,ne,lt,le,gt,ge,equ,neu,ltu,leu,gtu,geu,num,nan>"
COMPARISONS = [
    *forms("setp.<eq,ne,lt,le,gt,ge>.<s,u><16,32,64> setp.<lo,ls,hi,hs>.u32 setp.<eq,ne>.b<16,32,64>", "T T", "pred"),
    *forms(f"setp.{_TESTS}.<f16,bf16,f32,f64> setp.<eq,lt>.ftz.f32", "T T", "pred"),
    *forms("setp.<lo,hs>.u<16,64> setp.<eq,lt>.ftz.f16", "T T", "pred"),
    *forms(f"set.{_TESTS}.<u32.f32,f16x2.f16x2> set.<lt,neu>.<s32.f32,f32.f32,u32.f64,s32.f64,f32.f64>", "S S"),
    *forms("set.<lt,neu>.<f16.f16,bf16.f16,bf16x2.bf16x2,u32.f16x2,u32.bf16x2>", "S S"),
    *forms("set.lt.<u32,s32,f32>.<s,u><16,32,64> set.<eq,ne,le,gt,ge>.u32.s32", "S S"),
    *forms("testp.<finite,infinite,number,notanumber,normal,subnormal>.f<32,64>", "T", "pred"),
    *snippets("setp.gt.<and,or,xor>.f32 d0|d1, a, b, c;", "f32 f32 pred", "pred pred", warps=8),
    *snippets("setp.lt.<and,or,xor>.s32 d0|d1, a, b, <c,!c>;", "s32 s32 pred", "pred pred", warps=8),
    *snippets("setp.<gt,neu>.f16x2 d0|d1, a, b;", "f16x2 f16x2", "pred pred", warps=8),
    *snippets("setp.<gt,neu>.bf16x2 d0|d1, a, b;", "bf16x2 bf16x2", "pred pred", warps=8),
]

CONVERSIONS = [
    *forms("cvt.<s,u><8,16,32,64>.<s,u><8,16,32,64> cvt.sat.<s8,u8,s16,u16>.<s,u><32,64> cvt.sat.u32.s32", "S"),
    *forms("cvt.rzi.<s,u><16,32,64>.<f16,bf16,f32,f64> cvt.rzi.<s,u>8.f32", "S"),
    *forms("cvt.<rni,rmi,rpi>.s32.f<32,64> cvt.<rni,rzi,rmi,rpi>.ftz.<s32,f32>.f32", "S"),
    *forms("cvt.<rni,rzi,rmi,rpi>.<f16.f16,bf16.bf16,f32.f32,f64.f64>", "S"),
    *forms("cvt.rn.<f16,bf16,f32,f64>.<s,u><16,32,64> cvt.rn.<f16,f32>.<s,u>8 cvt.<rz,rm,rp>.f32.s<32,64>", "S"),
    *forms("cvt.<rn,rz,rm,rp>.<f16.f32,bf16.f32,f16.f64,bf16.f64,f32.f64>", "S"),
    *forms("cvt.<f32,f64>.<f16,bf16> cvt<,.ftz>.f64.f32 cvt.rn.<f16.bf16,bf16.f16,ftz.f32.f64,ftz.f16.f32>", "S"),
    *forms("cvt.rn.satfinite.<f16,bf16>.f32 cvt.rn.satfinite.<e4m3,e5m2>x2.f16x2 cvt.rn.f16x2.<e4m3,e5m2>x2", "S"),
    *forms("cvt.<rn,rz>.<f16,bf16>x2.f32 cvt.rn.satfinite.<e4m3,e5m2>x2.f32", "S S"),
    *forms("cvt.<ftz,sat,ftz.sat>.f32.f32 cvt.ftz.f32.<f16,bf16> cvt<,.rz,.rm,.rp>.<f16.bf16,bf16.f16>", "S"),
    *forms("cvt.rni.<s,u><8,16,32,64>.<f16,f32,f64> cvt.rz.<f16,bf16,f32,f64>.<s,u><16,32,64>", "S"),
    *forms("cvt.<rm,rp>.<f16,bf16,f64>.<s32,u64> cvt.rn.f64.<s,u>8 cvt.<rna,rn,rz>.tf32.f32", "S"),
    *forms("cvt.<rn,rz><.relu,.relu.satfinite>.<f16,bf16>.f32 cvt.rz.satfinite.<f16,bf16>.f32", "S"),
    *forms("cvt.<rn.relu,rz.satfinite>.<f16,bf16>x2.f32 cvt.rn.satfinite.relu.<e4m3,e5m2>x2.f32", "S S"),
    *forms("cvt.rn.relu.f16x2.<e4m3,e5m2>x2 cvt.<rp,rm>.ftz.<f16.f32,bf16.f32,f32.f64>", "S"),
    *forms("cvt.sat.<s8.s16,u8.s16,s8.u8,u8.s8,s32.u32,s32.s64,u32.u64,u64.s32,s64.u64,u64.s64>", "S"),
    *snippets("cvt.rn.satfinite.<e4m3,e5m2>x2.f32 d0, a, a;", "f32", "b16", warps=4),
    # A register may be wider than the type that the instruction names.
    *snippets("cvt.<s8.s32,u8.s32,s16.u32,s32.s8,u32.u8,s32.s16> d0, a;", "b32:any"),
]
