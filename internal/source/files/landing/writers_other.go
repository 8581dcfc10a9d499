//go:build !linux

package landing

import "os"

func writersOf(*os.File) writers { return unknownWriters }
