; No function may make the address before it has called `prepare`.

@counters = external thread_local global [4 x i32]

declare void @prepare()
declare void @take(ptr, ptr)

define void @by_intrinsic(i1 %is_ready) {
  br i1 %is_ready, label %use, label %done
use:
  call void @prepare()
  %address = call ptr @llvm.threadlocal.address(ptr @counters)
  store i32 1, ptr %address
  br label %done
done:
  ret void
}

define void @by_constant_expression(i1 %is_ready) {
  br i1 %is_ready, label %use, label %done
use:
  call void @prepare()
  store i32 1, ptr getelementptr (i8, ptr @counters, i64 8)
  br label %done
done:
  ret void
}

define ptr @by_phi(i1 %is_ready) {
entry:
  br i1 %is_ready, label %use, label %done
use:
  call void @prepare()
  br label %done
done:
  %address = phi ptr [ null, %entry ], [ @counters, %use ]
  ret ptr %address
}

define void @as_second_argument(ptr %first) {
  call void @prepare()
  call void @take(ptr %first, ptr @counters)
  ret void
}
