package deltalog

import (
	"encoding/json"
	"fmt"

	"sluice/internal/schema"
)

// spellType spells a type as in a schemaString. Everything is nullable, since
// older files lack the columns that were added after them.
func spellType(t schema.Type) json.RawMessage {
	type object = map[string]any
	switch t.Kind {
	case schema.Decimal:
		return encode(fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale))
	case schema.Array:
		return encode(object{"type": t.Kind, "elementType": spellType(*t.Element), "containsNull": true})
	case schema.Map:
		return encode(object{"type": t.Kind, "keyType": spellType(*t.Key), "valueType": spellType(*t.Element), "valueContainsNull": true})
	case schema.Struct:
		fields := make([]object, len(t.Fields))
		for i, field := range t.Fields {
			metadata := object{}
			if field.Comment != "" {
				metadata["comment"] = field.Comment
			}
			fields[i] = object{"name": field.Name, "type": spellType(field.Type), "nullable": true, "metadata": metadata}
		}
		return encode(object{"type": t.Kind, "fields": fields})
	default:
		return encode(t.Kind)
	}
}
