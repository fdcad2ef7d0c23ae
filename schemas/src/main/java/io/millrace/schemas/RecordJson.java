package io.millrace.schemas;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.avro.Schema;
import org.apache.avro.generic.IndexedRecord;
import org.apache.avro.specific.SpecificData;

/** The JSON form of any record, taken from its schema so that the two cannot drift apart. */
final class RecordJson {
  private RecordJson() {}

  static void write(Object value, JsonGenerator json) throws IOException {
    switch (value) {
      case IndexedRecord record -> {
        json.writeStartObject();
        for (Schema.Field field : record.getSchema().getFields()) {
          Object member = record.get(field.pos());
          if (member != null) {
            json.writeFieldName(field.name());
            write(member, json);
          }
        }
        json.writeEndObject();
      }
      case List<?> items -> {
        json.writeStartArray();
        for (Object item : items) {
          write(item, json);
        }
        json.writeEndArray();
      }
      case Boolean flag -> json.writeBoolean(flag);
      case Number number -> json.writeNumber(number.toString());
      default -> json.writeString(value.toString());
    }
  }

  static <T> T read(JsonNode json, Class<T> type) {
    SpecificData model = SpecificData.getForClass(type);
    return type.cast(read(json, model.getSchema(type), type.getSimpleName(), model));
  }

  private static Object read(JsonNode json, Schema schema, String name, SpecificData model) {
    return switch (schema.getType()) {
      // Every union is null and one other type.
      case UNION -> read(json, schema.getTypes().getLast(), name, model);
      case RECORD -> record(expect(json.isObject(), json, name), schema, model);
      case ARRAY -> {
        List<Object> items = new ArrayList<>(json.size());
        for (JsonNode item : expect(json.isArray(), json, name)) {
          items.add(read(item, schema.getElementType(), name, model));
        }
        yield items;
      }
      case ENUM -> {
        String symbol = expect(json.isTextual(), json, name).textValue();
        yield model.createEnum(
            schema.hasEnumSymbol(symbol) ? symbol : schema.getEnumDefault(), schema);
      }
      case STRING -> expect(json.isTextual(), json, name).textValue();
      case BOOLEAN -> expect(json.isBoolean(), json, name).booleanValue();
      case INT -> expect(json.isInt(), json, name).intValue();
      case LONG -> expect(json.isInt() || json.isLong(), json, name).longValue();
      case FLOAT -> expect(json.isNumber(), json, name).floatValue();
      default -> throw new IllegalArgumentException("No JSON form for " + schema);
    };
  }

  private static IndexedRecord record(JsonNode json, Schema schema, SpecificData model) {
    IndexedRecord record = (IndexedRecord) model.newRecord(null, schema);
    for (Schema.Field field : schema.getFields()) {
      if (json.hasNonNull(field.name())) {
        record.put(field.pos(), read(json.get(field.name()), field.schema(), field.name(), model));
      } else if (field.hasDefaultValue()) {
        record.put(field.pos(), model.deepCopy(field.schema(), model.getDefaultValue(field)));
      } else {
        throw new UnreadableException(
            "The %s has no '%s'.".formatted(schema.getName(), field.name()));
      }
    }
    return record;
  }

  private static JsonNode expect(boolean fits, JsonNode json, String name) {
    if (!fits) {
      throw new UnreadableException(
          "'%s' cannot be %s.".formatted(name, ApiException.excerpt(json)));
    }
    return json;
  }
}
