/** The commands of {@code millrace}. Each runs on the main thread. */
package io.millrace.cli;
