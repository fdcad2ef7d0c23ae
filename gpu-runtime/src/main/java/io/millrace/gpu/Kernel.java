package io.millrace.gpu;

import org.bytedeco.cuda.cudart.CUfunc_st;

/** A loaded kernel, with the threads and the dynamic shared memory of one block. */
record Kernel(CUfunc_st function, int threads, int sharedBytes) {}
