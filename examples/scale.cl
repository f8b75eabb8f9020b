kernel void scale(global float *values, float divisor) {
    unsigned index = __builtin_amdgcn_workitem_id_x();
    values[index] /= divisor;
}
