/**
 * Runs models on NVIDIA GPUs, with kernels that NVRTC compiles from this package's resources. Each
 * runner has its own stream and thread; a loaded model and a KV pool's copies serve any thread.
 */
package io.millrace.gpu;
