; Addresses of 16 bits, which only GFX9 has.

define amdgpu_ps <4 x float> @gradients(<8 x i32> inreg %t, <4 x i32> inreg %sampler, i32 %offset, float %depth, half %a, half %b, half %c, i16 %level) {
  %size = call <4 x float> @llvm.amdgcn.image.getresinfo.2d(i32 15, i16 %level, <8 x i32> %t, i32 0, i32 0)
  %first = call <4 x float> @llvm.amdgcn.image.sample.c.d.cl.o.3d(i32 15, i32 %offset, float %depth, half %a, half %b, half %c, half %b, half %c, half %a, half %c, half %b, half %a, half %b, <8 x i32> %t, <4 x i32> %sampler, i1 0, i32 0, i32 0)
  %second = call <4 x float> @llvm.amdgcn.image.sample.b.1d(i32 15, half %a, half %b, <8 x i32> %t, <4 x i32> %sampler, i1 0, i32 0, i32 0)
  %sum = fadd <4 x float> %first, %second
  %all = fadd <4 x float> %sum, %size
  ret <4 x float> %all
}
