; Each size of node with each size of direction: every one has its own machine instruction in every generation.

define amdgpu_ps <4 x float> @i32_float(<4 x i32> inreg %tree, i32 %node, float %extent, <3 x float> %origin, <3 x float> %direction, <3 x float> %inverse) {
  %hits = call <4 x i32> @llvm.amdgcn.image.bvh.intersect.ray(i32 %node, float %extent, <3 x float> %origin, <3 x float> %direction, <3 x float> %inverse, <4 x i32> %tree)
  %result = bitcast <4 x i32> %hits to <4 x float>
  ret <4 x float> %result
}

define amdgpu_ps <4 x float> @i32_half(<4 x i32> inreg %tree, i32 %node, float %extent, <3 x float> %origin, <3 x half> %direction, <3 x half> %inverse) {
  %hits = call <4 x i32> @llvm.amdgcn.image.bvh.intersect.ray(i32 %node, float %extent, <3 x float> %origin, <3 x half> %direction, <3 x half> %inverse, <4 x i32> %tree)
  %result = bitcast <4 x i32> %hits to <4 x float>
  ret <4 x float> %result
}

define amdgpu_ps <4 x float> @i64_float(<4 x i32> inreg %tree, i64 %node, float %extent, <3 x float> %origin, <3 x float> %direction, <3 x float> %inverse) {
  %hits = call <4 x i32> @llvm.amdgcn.image.bvh.intersect.ray(i64 %node, float %extent, <3 x float> %origin, <3 x float> %direction, <3 x float> %inverse, <4 x i32> %tree)
  %result = bitcast <4 x i32> %hits to <4 x float>
  ret <4 x float> %result
}

define amdgpu_ps <4 x float> @i64_half(<4 x i32> inreg %tree, i64 %node, float %extent, <3 x float> %origin, <3 x half> %direction, <3 x half> %inverse) {
  %hits = call <4 x i32> @llvm.amdgcn.image.bvh.intersect.ray(i64 %node, float %extent, <3 x float> %origin, <3 x half> %direction, <3 x half> %inverse, <4 x i32> %tree)
  %result = bitcast <4 x i32> %hits to <4 x float>
  ret <4 x float> %result
}
