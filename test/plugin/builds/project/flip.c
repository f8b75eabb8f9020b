int flip(int x) { return x ^ 0x1234567; }
