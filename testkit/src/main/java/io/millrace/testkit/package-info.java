/**
 * The contract that every back end must meet, and readers of the expected values in {@code
 * oracle/}. For tests only, on the test's own thread.
 */
package io.millrace.testkit;
