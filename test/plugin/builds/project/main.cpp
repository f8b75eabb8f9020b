#include <cstdio>

extern "C" int flip(int);

int main(int count, char **) { std::printf("%x %x\n", flip(count), count ^ 0x1234567); }
