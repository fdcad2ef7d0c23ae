package io.millrace.cli.bench;

/**
 * The most that the hardware was seen to do.
 *
 * @param memoryGbs gigabytes read in a second
 * @param matrixTflops the rate of large 16-bit products; FP8 is taken to run twice as fast
 */
record Ceilings(double memoryGbs, double matrixTflops) {}
