package io.millrace.gpu;

import org.bytedeco.javacpp.Pointer;

/** An address in the form that JavaCPP takes. It owns nothing. */
final class Address extends Pointer {
  Address(long value) {
    address = value;
  }
}
