/**
 * The job's settings and graph, and a cluster to run it in one process. All of it runs on the
 * thread that starts the job.
 */
package io.millrace.job;
