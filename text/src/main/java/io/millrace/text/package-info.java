/**
 * Between text and tokens: the tokenizer, chat templates, and streamed text with stop strings. Any
 * thread may use a tokenizer or a template; a stream belongs to one thread.
 */
package io.millrace.text;
