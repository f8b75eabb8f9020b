// These stand in for OpenMP's library for the device.
#pragma omp begin declare target device_type(nohost)
int __kmpc_target_init(void *kernel, void *launch) { return -1; }
void __kmpc_target_deinit(void) {}
__attribute__((used)) int flip_on_device(int x) { return x ^ 0x1234567; }
#pragma omp end declare target

void count(int *p) {
#pragma omp target map(p[0 : 1])
  *p += 1;
}
