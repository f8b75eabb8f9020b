// Kernels with local memory, barriers, atomics, calls and floats. They use builtins, and so need no library.

#define LOCAL_ID __builtin_amdgcn_workitem_id_x()
#define GLOBAL_ID (__builtin_amdgcn_workgroup_id_x() * 64 + LOCAL_ID)

kernel void sum_groups(global const int *in, global int *total) {
    local int partial[64];
    partial[LOCAL_ID] = in[GLOBAL_ID];
    for (uint step = 32; step > 0; step /= 2) {
        __builtin_amdgcn_s_barrier();
        if (LOCAL_ID < step)
            partial[LOCAL_ID] += partial[LOCAL_ID + step];
    }
    if (LOCAL_ID == 0)
        __atomic_fetch_add(total, partial[0], __ATOMIC_RELAXED);
}

constant uchar weights[5] = {1, 4, 6, 4, 1};

__attribute__((noinline)) long scaled(long x, long by) { return x * 1000 / by; }

kernel void blur(global const uchar *in, global short *out, long divisor, local uint *counts) {
    long sum = 0;
    for (int tap = 0; tap < 5; tap++)
        sum += in[GLOBAL_ID + tap] * weights[tap];
    out[GLOBAL_ID] = scaled(sum, divisor);
    __atomic_fetch_max(&counts[__builtin_amdgcn_workitem_id_y()], (uint)sum, __ATOMIC_SEQ_CST);
}

kernel void distances(global const float *x, global double *out, global float *energy, int index) {
    float scratch[8];
    for (int at = 0; at < 8; at++)
        scratch[at] = __builtin_sqrtf(x[GLOBAL_ID + at]) / x[at];
    out[GLOBAL_ID] = __builtin_floor(1.0 / scratch[index & 7]);
    __atomic_fetch_add(energy, scratch[0], __ATOMIC_RELAXED);
}
