; Each difference that promises not to wrap is only stored. Its twin is compared with zero, and may wrap.

define zeroext i1 @twin_is_positive(i32 %x, i32 %y, ptr %unread) {
  %promised = sub nsw i32 %x, %y
  store i32 %promised, ptr %unread
  %twin = sub i32 %x, %y
  %answer = icmp sgt i32 %twin, 0
  ret i1 %answer
}

define zeroext i1 @low_word_is_positive(i64 %x, i64 %y, ptr %unread) {
  %low_x = trunc i64 %x to i32
  %low_y = trunc i64 %y to i32
  %promised = sub nsw i32 %low_x, %low_y
  store i32 %promised, ptr %unread
  %long = sub i64 %x, %y
  %twin = trunc i64 %long to i32
  %answer = icmp sgt i32 %twin, 0
  ret i1 %answer
}

define zeroext i1 @later_sum_is_positive(i32 %x, i32 %y, ptr %unread, i1 %asks) {
  %promised = add nsw i32 %x, %y
  store i32 %promised, ptr %unread
  br i1 %asks, label %ask, label %leave
ask:
  %twin = add i32 %x, %y
  %answer = icmp sgt i32 %twin, 0
  ret i1 %answer
leave:
  ret i1 false
}
