package io.millrace.model;

/**
 * A matrix that a graph reads, {@code rows} outputs by {@code columns} inputs. A vector is one row.
 *
 * @param tensor its name in the checkpoint
 * @param transposed whether the checkpoint stores inputs by outputs, as GPT-2 does
 * @param offset the first output it takes, where several weights share a tensor
 */
public record Weight(String tensor, int rows, int columns, boolean transposed, int offset) {
  public static Weight matrix(String tensor, int rows, int columns) {
    return new Weight(tensor, rows, columns, false, 0);
  }

  public static Weight vector(String tensor, int length) {
    return matrix(tensor, 1, length);
  }

  public long elements() {
    return (long) rows * columns;
  }
}
