/**
 * A Flink cluster for the job on this machine, in this process or in children of it. One thread
 * starts, checks and closes it; any thread may read its metrics.
 */
package io.millrace.job.local;
