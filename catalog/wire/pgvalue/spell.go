package pgvalue

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	stdjson "encoding/json"
	"regexp"
	"strconv"
)

func spellBoolean(out, value []byte) []byte { return append(out, value[0]) }

func spellFloat(out, value []byte) []byte {
	switch string(value) {
	case "nan", "-nan":
		return append(out, "NaN"...)
	case "inf":
		return append(out, "Infinity"...)
	case "-inf":
		return append(out, "-Infinity"...)
	}
	return append(out, bytes.TrimSuffix(value, []byte(".0"))...)
}

func spellEra(out, value []byte) []byte {
	date, time, beforeChrist := bytes.Cut(value, []byte(" (BC)"))
	if out = append(out, date...); beforeChrist {
		out = append(append(out, time...), " BC"...)
	}
	return out
}

func spellInterval(out, value []byte) []byte {
	return append(out, bytes.Replace(value, []byte("month"), []byte("mon"), 1)...)
}

// spellBlob reads DuckDB's mix of plain bytes and \xFF.
func spellBlob(out, value []byte) []byte {
	out = append(out, `\x`...)
	for i := 0; i < len(value); i++ {
		c := value[i]
		if c == '\\' {
			code, _ := strconv.ParseUint(string(value[i+2:i+4]), 16, 8) // DuckDB escapes a backslash too
			c, i = byte(code), i+3
		}
		out = hex.AppendEncode(out, []byte{c})
	}
	return out
}

// notJSON finds what DuckDB writes that is no JSON, and strings, to pass over them.
var notJSON = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity|\B\.\d`)

// spellJSON writes NaN and the infinities as strings, as PostgreSQL does, and .5 as 0.5.
func spellJSON(out, value []byte) []byte {
	if stdjson.Valid(value) {
		return append(out, value...)
	}
	return append(out, notJSON.ReplaceAllFunc(value, func(found []byte) []byte {
		switch found[0] {
		case '"':
			return found
		case '.':
			return append([]byte("0"), found...)
		}
		return strconv.AppendQuote(nil, string(found))
	})...)
}

// packNumeric writes plain digits as a binary numeric, in groups of four from the
// point. By way of pgx's big integers that takes longer than all else in a row.
func packNumeric(out, value []byte) []byte {
	digits, negative := bytes.CutPrefix(value, []byte("-"))
	whole, fraction, _ := bytes.Cut(digits, []byte("."))
	const count, weight, sign, scale, headerSize = 0, 2, 4, 6, 8
	start, wholeGroups := len(out), (len(whole)+3)/4
	out = append(out, make([]byte, headerSize)...)
	for first := len(whole) - 4*wholeGroups; first < len(whole)+len(fraction); first += 4 {
		var group uint16
		for i := first; i < first+4; i++ {
			group *= 10
			if i >= 0 && i < len(whole) {
				group += uint16(whole[i] - '0')
			} else if i >= len(whole) && i < len(whole)+len(fraction) {
				group += uint16(fraction[i-len(whole)] - '0')
			}
		}
		out = binary.BigEndian.AppendUint16(out, group)
	}
	// PostgreSQL sends no group of zeros at either end, and some drivers count on that.
	groups, zeros := out[start+headerSize:], []byte{0, 0}
	for ; bytes.HasPrefix(groups, zeros); wholeGroups-- {
		groups = groups[2:]
	}
	for bytes.HasSuffix(groups, zeros) {
		groups = groups[:len(groups)-2]
	}
	if out = append(out[:start+headerSize], groups...); len(groups) == 0 {
		wholeGroups = 1
	}
	put := func(at, value int) { binary.BigEndian.PutUint16(out[start+at:], uint16(value)) }
	put(count, (len(out)-start-headerSize)/2)
	put(weight, wholeGroups-1)
	put(scale, len(fraction))
	if negative {
		put(sign, 0x4000)
	}
	return out
}
