; Each argument is used only as the other class. `arguments.c` calls these.

define i64 @bits_of_double(ptr %list) {
  %value = va_arg ptr %list, double
  %bits = bitcast double %value to i64
  ret i64 %bits
}

define double @long_as_double(ptr %list) {
  %bits = va_arg ptr %list, i64
  %value = bitcast i64 %bits to double
  ret double %value
}

define void @store_pair(ptr %list, ptr %to) {
  %pair = va_arg ptr %list, i128
  store i128 %pair, ptr %to
  ret void
}
