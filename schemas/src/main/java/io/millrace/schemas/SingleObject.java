package io.millrace.schemas;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.avro.Schema;
import org.apache.avro.SchemaNormalization;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.DatumReader;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.message.BinaryMessageEncoder;
import org.apache.avro.specific.SpecificData;
import org.apache.avro.specific.SpecificDatumReader;
import org.apache.avro.specific.SpecificRecordBase;

/** Avro's single-object encoding: a marker, the fingerprint of the writer's schema, the record. */
final class SingleObject {
  private static final int MARKER_BYTES = 2;
  private static final int HEADER_BYTES = MARKER_BYTES + Long.BYTES;

  private record Codec(BinaryMessageEncoder<Object> writer, Map<Long, DatumReader<?>> readers) {}

  private static final ClassValue<Codec> CODECS =
      new ClassValue<>() {
        @Override
        protected Codec computeValue(Class<?> type) {
          SpecificData model = SpecificData.getForClass(type);
          Schema current = model.getSchema(type);
          Map<Long, DatumReader<?>> readers = new HashMap<>();
          for (Schema released : releasedSchemas(type)) {
            readers.put(
                SchemaNormalization.parsingFingerprint64(released),
                new SpecificDatumReader<>(released, current, model));
          }
          return new Codec(new BinaryMessageEncoder<>(model, current), readers);
        }
      };

  private SingleObject() {}

  static boolean hasMarker(byte[] value) {
    return value.length >= MARKER_BYTES && value[0] == (byte) 0xC3 && value[1] == 1;
  }

  static byte[] write(SpecificRecordBase record) {
    try {
      return CODECS.get(record.getClass()).writer().encode(record).array();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static <T> T read(byte[] value, Class<T> type) {
    DatumReader<?> reader = readerFor(value, type);
    // Over an array, unlike a stream, Avro checks each length before it allocates for it.
    BinaryDecoder decoder =
        DecoderFactory.get().binaryDecoder(value, HEADER_BYTES, value.length - HEADER_BYTES, null);
    try {
      T record = type.cast(reader.read(null, decoder));
      if (decoder.isEnd()) {
        return record;
      }
    } catch (IOException | RuntimeException e) {
      throw damaged(type);
    }
    throw new UnreadableException(
        "Bytes follow the Avro %s. Send one in each record.".formatted(type.getSimpleName()));
  }

  /** Every schema that {@code type} has been released with, oldest first. */
  static List<Schema> releasedSchemas(Class<?> type) {
    List<Schema> schemas = new ArrayList<>();
    while (true) {
      String name = "released/%s-%d.avsc".formatted(type.getSimpleName(), schemas.size() + 1);
      try (InputStream file = SingleObject.class.getResourceAsStream(name)) {
        if (file == null) {
          return schemas;
        }
        schemas.add(new Schema.Parser().parse(file));
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }

  private static DatumReader<?> readerFor(byte[] value, Class<?> type) {
    if (value.length < HEADER_BYTES) {
      throw damaged(type);
    }
    long fingerprint = ByteBuffer.wrap(value).order(ByteOrder.LITTLE_ENDIAN).getLong(MARKER_BYTES);
    DatumReader<?> reader = CODECS.get(type).readers().get(fingerprint);
    if (reader == null) {
      throw new UnreadableException(
          ("The Avro schema with the fingerprint %016x is not a %s schema that this version of"
                  + " Millrace knows. Write the record with a released schema, or upgrade.")
              .formatted(fingerprint, type.getSimpleName()));
    }
    return reader;
  }

  private static UnreadableException damaged(Class<?> type) {
    return new UnreadableException(
        "The Avro %s is cut short or damaged.".formatted(type.getSimpleName()));
  }
}
