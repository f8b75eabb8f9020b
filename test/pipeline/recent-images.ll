; Addresses in separate registers, and gradients and coordinates of different sizes, from GFX10 on.

define amdgpu_ps <4 x float> @addresses(<8 x i32> inreg %t, <4 x i32> inreg %sampler, float %x, float %y, float %z, half %a, half %b, i32 %n) {
  %two = call <4 x float> @llvm.amdgcn.image.sample.2d(i32 15, float %x, float %y, <8 x i32> %t, <4 x i32> %sampler, i1 0, i32 0, i32 0)
  %five = call <4 x float> @llvm.amdgcn.image.sample.c.l.3d(i32 15, float %z, float %x, float %y, float %z, float %y, <8 x i32> %t, <4 x i32> %sampler, i1 0, i32 0, i32 0)
  %nine = call <4 x float> @llvm.amdgcn.image.sample.d.3d(i32 15, float %x, float %y, float %z, float %y, float %z, float %x, float %z, float %x, float %y, <8 x i32> %t, <4 x i32> %sampler, i1 0, i32 0, i32 0)
  %gradients = call <4 x float> @llvm.amdgcn.image.sample.d.3d(i32 15, half %a, half %b, half %b, half %b, half %a, half %a, float %x, float %y, float %z, <8 x i32> %t, <4 x i32> %sampler, i1 0, i32 0, i32 0)
  %coordinates = call <4 x float> @llvm.amdgcn.image.sample.d.2d(i32 15, float %x, float %y, float %z, float %x, half %a, half %b, <8 x i32> %t, <4 x i32> %sampler, i1 0, i32 0, i32 0)
  %samples = call <4 x float> @llvm.amdgcn.image.load.2darraymsaa(i32 15, i32 %n, i32 1, i32 2, i32 3, <8 x i32> %t, i32 0, i32 0)
  %s1 = fadd <4 x float> %two, %five
  %s2 = fadd <4 x float> %s1, %nine
  %s3 = fadd <4 x float> %s2, %gradients
  %s4 = fadd <4 x float> %s3, %coordinates
  %s5 = fadd <4 x float> %s4, %samples
  ret <4 x float> %s5
}
