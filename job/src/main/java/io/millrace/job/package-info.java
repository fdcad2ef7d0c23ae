/** The job's settings and its graph. All of it runs on the thread that submits the job. */
package io.millrace.job;
