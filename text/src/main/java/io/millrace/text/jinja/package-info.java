/**
 * The part of Jinja that chat templates use, with Python's values and transformers' settings.
 * Internal. Templates are immutable, and each render stays on the thread that asked for it.
 */
package io.millrace.text.jinja;
