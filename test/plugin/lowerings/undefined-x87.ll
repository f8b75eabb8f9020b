; A function that pops or returns its undefined value must push a zero for it.

declare void @take(x86_fp80, x86_fp80)

define void @as_argument() {
  call void @take(x86_fp80 poison, x86_fp80 undef)
  ret void
}

define x86_fp80 @as_result() {
  ret x86_fp80 undef
}

define void @frozen(ptr %to) {
  %value = freeze x86_fp80 poison
  store volatile x86_fp80 %value, ptr %to
  ret void
}

define x86_fp80 @in_phi(i1 %is_given, ptr %from) {
entry:
  br i1 %is_given, label %given, label %done
given:
  %loaded = load volatile x86_fp80, ptr %from
  br label %done
done:
  %value = phi x86_fp80 [ undef, %entry ], [ %loaded, %given ]
  ret x86_fp80 %value
}
