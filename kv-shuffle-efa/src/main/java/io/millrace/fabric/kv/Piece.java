package io.millrace.fabric.kv;

import java.util.ArrayList;
import java.util.List;

/** A part of a pull that moves as one, and fits a staging slot. */
record Piece(List<Run> runs) {
  static final long MAX_BYTES = 2 << 20;
  static final int MAX_RUNS = 16;

  /** Bytes that are adjacent in both pools. {@code packed} is their offset in the piece. */
  record Run(long remote, long local, long packed, long bytes) {}

  /** Merges pages that are adjacent on both sides, and cuts the result into pieces. */
  static List<Piece> plan(int[] remotePages, int[] localPages, long pageBytes) {
    List<Piece> pieces = new ArrayList<>();
    List<Run> runs = new ArrayList<>();
    long packed = 0;
    int first = 0;
    while (first < remotePages.length) {
      int end = first + 1;
      while (end < remotePages.length
          && remotePages[end] == remotePages[end - 1] + 1
          && localPages[end] == localPages[end - 1] + 1) {
        end++;
      }
      long remote = remotePages[first] * pageBytes;
      long local = localPages[first] * pageBytes;
      long length = (end - first) * pageBytes;
      long done = 0;
      while (done < length) {
        long bytes = Math.min(length - done, MAX_BYTES - packed);
        runs.add(new Run(remote + done, local + done, packed, bytes));
        done += bytes;
        packed += bytes;
        if (packed == MAX_BYTES || runs.size() == MAX_RUNS) {
          pieces.add(new Piece(List.copyOf(runs)));
          runs.clear();
          packed = 0;
        }
      }
      first = end;
    }
    if (!runs.isEmpty()) {
      pieces.add(new Piece(List.copyOf(runs)));
    }
    return pieces;
  }

  long bytes() {
    return runs.getLast().packed + runs.getLast().bytes;
  }
}
