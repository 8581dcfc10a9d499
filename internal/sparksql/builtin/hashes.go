package builtin

import (
	"regexp"
	"strconv"

	"sluice/internal/schema"
)

func hashFunctions() []function {
	digest := func(function string) []form {
		return []form{spelled("text STRING", "STRING", function+"($text)"), spelled("bytes BINARY", "STRING", function+"($bytes)")}
	}
	sha2 := func(c *call, a []Value) Value {
		if bits := c.text(a[1], "number of bits"); bits != "256" && bits != "0" {
			return c.fail("sha2 supports only 256 bits")
		}
		return c.sql(stringType, "sha256($1)", a[0])
	}
	seeded := func(t schema.Type, hash func(w words, bytes, seed Value) Value) form {
		return built("values ANY...", t.String(), func(c *call, a []Value) Value {
			step := c.lambda([]schema.Type{stringType, stringType}, func(p []Value) Value {
				return c.coerce(hash(words{c, bitsOf[t.Kind]}, p[1], raw("CAST("+p[0].SQL+" AS UHUGEINT)")), stringType)
			})
			inputs := c.chain(scratchType, mapped(a, c.hashInputs))
			return c.signed(c.sql(scratchType, "list_reduce(list_filter($1, lambda #x: #x IS NOT NULL), $2, '42')", inputs, step), t)
		})
	}
	return []function{
		define("md5", "The MD5 digest in hexadecimal.", digest("md5")...),
		define("sha1 sha", "The SHA-1 digest in hexadecimal.", digest("sha1")...),
		define("sha2", "The SHA-256 digest in hexadecimal. `bits` must be 256.",
			built("text STRING, bits INT", "STRING", sha2), built("bytes BINARY, bits INT", "STRING", sha2)),
		define("crc32", "The CRC-32 checksum.", spelled("bytes BINARY", "BIGINT", "xor(list_reduce(list_transform(regexp_extract_all(hex($bytes), '..'), "+
			"lambda #pair: CAST('0x' || #pair AS BIGINT)), lambda #sum, #byte: list_reduce(range(8), "+
			"lambda #bits, #round: xor(#bits >> 1, (#bits & 1) * 3988292384), xor(#sum, #byte)), 4294967295), 4294967295)")),
		define("hash", "Spark's 32-bit Murmur3 hash. Much slower than `md5`.", seeded(intType, murmur3)),
		define("xxhash64", "Spark's 64-bit xxHash. Much slower than `md5`.", seeded(longType, xxHash)),
	}
}

// hashInputs lists the byte strings that Spark hashes for a value, each seeding
// the next. They are in hexadecimal with the last byte first, so that any run of
// them reads as a little-endian number.
func (c *call) hashInputs(v Value) Value {
	number := func(digits int, v Value) Value {
		return c.sql(scratchType, "[right(lpad(hex(CAST($1 AS BIGINT)), 16, '0'), $2)]", v, integer(digits))
	}
	switch t := v.Type; {
	case t.Kind == schema.String || t.Kind == schema.Binary || t.Kind == schema.Void:
		return c.sql(scratchType, `[regexp_replace(reverse(hex($1)), '(.)(.)', '\2\1', 'g')]`, v)
	case t.Kind == schema.Date:
		return number(8, c.apply("unix_date", v))
	case isDatetime(t):
		return number(16, c.sql(longType, "epoch_us($1)", v))
	case t.Kind == schema.Long:
		return number(16, v)
	case isIntegral(t) || t.Kind == schema.Boolean:
		return number(8, v)
	case isFloating(t):
		return c.sql(scratchType, "[hex(CAST(CAST($1 + 0 AS BIT) AS BLOB))]", v)
	case t.Kind == schema.Decimal && t.Precision <= 18:
		return number(16, c.unscaled(v, t.Scale))
	case t.Kind == schema.Array:
		return c.sql(scratchType, "coalesce(flatten($1), [])", c.each(v, c.hashInputs))
	case t.Kind == schema.Struct:
		return c.let(v, func(v Value) Value { return c.chain(scratchType, mapped(Fields(v), c.hashInputs)) })
	}
	return c.fail("%s cannot take %s: cast it to STRING", c.name, v.Type)
}

// words is arithmetic on unsigned words of 32 or 64 bits, kept in UHUGEINTs so
// that a product cannot overflow.
type words struct {
	*call
	bits int
}

var wordConstant = regexp.MustCompile(`0x[0-9A-F]+`)

// of fills in a template, in which a hexadecimal number is a word, and wraps the result.
func (w words) of(template string, args ...Value) Value {
	template = "((" + template + ") & 0x" + "FFFFFFFFFFFFFFFF"[:w.bits/4] + ")"
	return w.sql(scratchType, wordConstant.ReplaceAllStringFunc(template, func(digits string) string {
		n, _ := strconv.ParseUint(digits, 0, 64) // it matched wordConstant
		return "CAST('" + strconv.FormatUint(n, 10) + "' AS UHUGEINT)"
	}), args...)
}

func (w words) rotate(v Value, by int) Value {
	return w.of("($1 << $2) | ($1 >> $3)", v, integer(by), integer(w.bits-by))
}

func (w words) foldHigh(v Value, by int) Value { return w.of("xor($1, $1 >> $2)", v, integer(by)) }

// read returns the little-endian word of some bytes at an offset.
func (w words) read(bytes, offset Value, size int) Value {
	return w.sql(scratchType, "CAST(CAST('0x' || substring($1, length($1) - 2 * (CAST($2 AS BIGINT) + $3) + 1, 2 * $3) AS UBIGINT) AS UHUGEINT)", bytes, offset, integer(size))
}

// over folds the offsets, a step apart, from the end of the last whole block of
// one size to the end of the last of a smaller size. A first size of 0 means the start.
func (w words) over(bytes, state Value, after, upTo int, body func(state, offset Value) Value) Value {
	return w.stepping(bytes, state, after, upTo, upTo, 0, body)
}

func (w words) stepping(bytes, state Value, after, upTo, step, skip int, body func(state, offset Value) Value) Value {
	f := w.lambda([]schema.Type{scratchType, scratchType}, func(p []Value) Value { return body(p[0], p[1]) })
	return w.sql(scratchType, "list_reduce(CAST(range(coalesce(length($1) // 2 // nullif($2, 0) * $2, 0) + $5, length($1) // 2 // $3 * $3, $4) AS UHUGEINT[]), $6, $7)",
		bytes, integer(after), integer(upTo), integer(step), integer(skip), f, state)
}

// murmur3 is Spark's variant, which mixes each byte after the last word as a signed word.
func murmur3(w words, bytes, seed Value) Value {
	mix := func(h, k Value) Value {
		k = w.of("$1 * 0x1B873593", w.rotate(w.of("$1 * 0xCC9E2D51", k), 15))
		return w.of("$1 * 0x5 + 0xE6546B64", w.rotate(w.of("xor($1, $2)", h, k), 13))
	}
	h := w.over(bytes, seed, 0, 4, func(h, at Value) Value { return mix(h, w.read(bytes, at, 4)) })
	h = w.over(bytes, h, 4, 1, func(h, at Value) Value { return mix(h, w.of("xor($1, 0x80) + 0xFFFFFF80", w.read(bytes, at, 1))) })
	h = w.foldHigh(w.of("xor($1, CAST(length($2) // 2 AS UHUGEINT))", h, bytes), 16)
	return w.foldHigh(w.of("$1 * 0xC2B2AE35", w.foldHigh(w.of("$1 * 0x85EBCA6B", h), 13)), 16)
}

func xxHash(w words, bytes, seed Value) Value {
	const p1, p2, p3, p4, p5 = "0x9E3779B185EBCA87", "0xC2B2AE3D27D4EB4F", "0x165667B19E3779F9", "0x85EBCA77C2B2AE63", "0x27D4EB2F165667C5"
	round := func(state, input Value) Value {
		return w.of("$1 * "+p1, w.rotate(w.of("$1 + $2 * "+p2, state, input), 31))
	}
	var lanes []Value
	for i, start := range []string{"$1 + " + p1 + " + " + p2, "$1 + " + p2, "$1", "$1 + 0x61C8864E7A143579"} {
		lanes = append(lanes, w.stepping(bytes, w.of(start, seed), 0, 32, 32, 8*i, func(lane, at Value) Value {
			return round(lane, w.read(bytes, at, 8))
		}).As("lane"+strconv.Itoa(i)))
	}
	long := w.let(w.pack(lanes), func(packed Value) Value {
		v := Fields(packed)
		h := w.of("$1 + $2 + $3 + $4", w.rotate(v[0], 1), w.rotate(v[1], 7), w.rotate(v[2], 12), w.rotate(v[3], 18))
		for _, lane := range v {
			h = w.of("xor($1, $2) * "+p1+" + "+p4, h, round(raw("0"), lane))
		}
		return h
	})
	h := w.of("CASE WHEN length($1) >= 64 THEN $2 ELSE $3 + "+p5+" END + CAST(length($1) // 2 AS UHUGEINT)", bytes, long, seed)
	h = w.over(bytes, h, 32, 8, func(h, at Value) Value {
		return w.of("$1 * "+p1+" + "+p4, w.rotate(w.of("xor($1, $2)", h, round(raw("0"), w.read(bytes, at, 8))), 27))
	})
	h = w.over(bytes, h, 8, 4, func(h, at Value) Value {
		return w.of("$1 * "+p2+" + "+p3, w.rotate(w.of("xor($1, $2 * "+p1+")", h, w.read(bytes, at, 4)), 23))
	})
	h = w.over(bytes, h, 4, 1, func(h, at Value) Value {
		return w.of("$1 * "+p1, w.rotate(w.of("xor($1, $2 * "+p5+")", h, w.read(bytes, at, 1)), 11))
	})
	return w.foldHigh(w.of("$1 * "+p3, w.foldHigh(w.of("$1 * "+p2, w.foldHigh(h, 33)), 29)), 32)
}
