; Buffer and image operations in each layout of their operands.

define amdgpu_ps <4 x float> @buffers(<4 x i32> inreg %r, ptr addrspace(8) inreg %p, i32 %index, i32 %at, i32 inreg %s, <4 x half> %halves, i64 %wide) {
  %far = add i32 %at, 5000
  %byte = call i8 @llvm.amdgcn.struct.ptr.buffer.load(ptr addrspace(8) %p, i32 %index, i32 20, i32 %s, i32 1)
  call void @llvm.amdgcn.raw.buffer.store(i8 %byte, <4 x i32> %r, i32 %far, i32 %s, i32 0)
  %pair = call <2 x half> @llvm.amdgcn.raw.buffer.load.format(<4 x i32> %r, i32 %far, i32 %s, i32 0)
  call void @llvm.amdgcn.raw.tbuffer.store(<2 x half> %pair, <4 x i32> %r, i32 %at, i32 %s, i32 78, i32 2)
  call void @llvm.amdgcn.struct.buffer.store.format(<4 x half> %halves, <4 x i32> %r, i32 %index, i32 %at, i32 %s, i32 0)
  %old = call i64 @llvm.amdgcn.raw.buffer.atomic.cmpswap(i64 %wide, i64 7, <4 x i32> %r, i32 %at, i32 %s, i32 2)
  %low = trunc i64 %old to i32
  %fetched = call {<2 x float>, i32} @llvm.amdgcn.struct.buffer.load.format(<4 x i32> %r, i32 %low, i32 %at, i32 %s, i32 0)
  %status = extractvalue {<2 x float>, i32} %fetched, 1
  %scalars = call <4 x float> @llvm.amdgcn.s.buffer.load(<4 x i32> %r, i32 %status, i32 0)
  ret <4 x float> %scalars
}

define amdgpu_ps float @images(<8 x i32> inreg %t, <4 x i32> inreg %sampler, float %u, float %v, i32 %x, i32 %y, <4 x half> %halves) {
  %texel = call <4 x float> @llvm.amdgcn.image.sample.c.d.o.2d(i32 5, i32 %x, float %v, float %u, float %v, float %v, float %u, float %u, float %v, <8 x i32> %t, <4 x i32> %sampler, i1 0, i32 0, i32 0)
  %second = extractelement <4 x float> %texel, i32 1
  %four = call <4 x float> @llvm.amdgcn.image.gather4.lz.2d(i32 2, float %second, float %v, <8 x i32> %t, <4 x i32> %sampler, i1 0, i32 0, i32 0)
  call void @llvm.amdgcn.image.store.mip.2d(<4 x float> %four, i32 15, i32 %x, i32 %y, i32 3, <8 x i32> %t, i32 0, i32 0)
  call void @llvm.amdgcn.image.store.1d(<4 x half> %halves, i32 15, i32 %x, <8 x i32> %t, i32 0, i32 0)
  %fetched = call {<4 x half>, i32} @llvm.amdgcn.image.load.2d(i32 7, i32 %x, i32 %y, <8 x i32> %t, i32 1, i32 0)
  %status = extractvalue {<4 x half>, i32} %fetched, 1
  %old = call i32 @llvm.amdgcn.image.atomic.cmpswap.1d(i32 %status, i32 %y, i32 %x, <8 x i32> %t, i32 0, i32 0)
  %result = bitcast i32 %old to float
  ret float %result
}
