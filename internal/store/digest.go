package store

import (
	"crypto/sha256"
	"fmt"
)

// SchemaDigest identifies the schema that Open gives an empty database.
func SchemaDigest() string {
	hash := sha256.New()
	entries, _ := migrations.ReadDir("migrations") // they are embedded
	for _, entry := range entries {
		text, _ := migrations.ReadFile("migrations/" + entry.Name())
		hash.Write(text)
	}
	return fmt.Sprintf("%.8x", hash.Sum(nil))
}
