package files_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// A large file among tiny ones has them all read apart. Its blank lines give nothing.
func TestTinyFilesGiveTheSameJoinedAsApart(t *testing.T) {
	t.Parallel()
	lines := []string{"1,a", "2,", ",b", "", ",", "3,\"two\nlines\"", "4,\"say \"\"so\"\"\"", "id,\"long\nname\"", "x,misfit"}
	broken := []string{"5", "6,a,b", "7,\"never closed"}
	for seed, choices := range [][]string{lines, append(broken, lines...)} {
		var logs [2]string
		for i, padding := range []string{"", strings.Repeat("\n", 20_000)} {
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			r := newRig(t, map[string]string{"schemaHints": "id INT"})
			r.land("file=0/a.csv", "id,\"long\nname\"\n0,first\n"+padding)
			for file := 1; file < 120; file++ {
				text := fmt.Sprintf("id,\"long\nname\"\n%d,own", file)
				for range random.IntN(50) {
					text += "\n" + choices[random.IntN(len(choices))]
					if seed > 0 && random.IntN(3) == 0 {
						break
					}
				}
				r.land(fmt.Sprintf("file=%d/a.csv", file), text+strings.Repeat("\n", random.IntN(2)))
			}
			must(t, r.stream(toTheEnd))
			logs[i] = r.take()
		}
		if logs[0] != logs[1] || !strings.Contains(logs[0], "\n119 | own | 119 | NULL\n") {
			t.Errorf("seed %d: joined:\n%.2000s\napart:\n%.2000s", seed, logs[0], logs[1])
		}
	}
}
