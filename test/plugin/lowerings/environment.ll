; `environment.c` calls these.

define void @reset_environment() strictfp {
  call void @llvm.reset.fpenv() strictfp
  ret void
}

define void @reset_mode() strictfp {
  call void @llvm.reset.fpmode() strictfp
  ret void
}
