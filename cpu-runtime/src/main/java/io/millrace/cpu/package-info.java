/**
 * The CPU back end: interprets a graph with the Vector API. A step runs on its runner's thread,
 * helped by a crew of threads that all runners of a model share.
 */
package io.millrace.cpu;
