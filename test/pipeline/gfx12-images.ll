; Image and ray operations that gfx1200 has and GFX10 lacks.

define amdgpu_ps <4 x float> @samples(<8 x i32> inreg %t, <4 x i32> inreg %sampler, i32 %x, i32 %y, i32 %n, float %u) {
  call void @llvm.amdgcn.image.sample.1d.nortn(i32 15, float %u, <8 x i32> %t, <4 x i32> %sampler, i1 0, i32 0, i32 0)
  %four = call <4 x float> @llvm.amdgcn.image.msaa.load.2dmsaa(i32 2, i32 %x, i32 %y, i32 %n, <8 x i32> %t, i32 0, i32 0)
  ret <4 x float> %four
}

define amdgpu_ps <3 x float> @wide_nodes(<4 x i32> inreg %tree, i64 %node, float %extent, i8 %mask, <3 x float> %origin, <3 x float> %direction, <2 x i32> %offsets, i32 %offset) {
  %two = call { <10 x i32>, <3 x float>, <3 x float> } @llvm.amdgcn.image.bvh.dual.intersect.ray(i64 %node, float %extent, i8 %mask, <3 x float> %origin, <3 x float> %direction, <2 x i32> %offsets, <4 x i32> %tree)
  %moved = extractvalue { <10 x i32>, <3 x float>, <3 x float> } %two, 1
  %eight = call { <10 x i32>, <3 x float>, <3 x float> } @llvm.amdgcn.image.bvh8.intersect.ray(i64 %node, float %extent, i8 %mask, <3 x float> %moved, <3 x float> %direction, i32 %offset, <4 x i32> %tree)
  %turned = extractvalue { <10 x i32>, <3 x float>, <3 x float> } %eight, 2
  ret <3 x float> %turned
}
