package main

import (
	"fmt"
	"os"
	"strconv"

	"sluice/internal/store"
)

// printShards shows how the rows of each spread flow were split.
func printShards(flows []store.FlowProgress) {
	var rows [][]string
	for _, flow := range flows {
		undivided := flow.Read
		for _, shard := range flow.Shards {
			undivided -= shard.Read
			rows = append(rows, []string{flowName(flow), strconv.Itoa(shard.Shard), shard.Worker, thousands(shard.Read), seconds(shard.Busy)})
		}
		if len(flow.Shards) > 0 && undivided > 0 {
			rows = append(rows, []string{flowName(flow), "undivided", "", thousands(undivided), ""})
		}
	}
	if len(rows) > 0 {
		printTable(os.Stdout, []string{"TABLE", "SHARD", "WORKER", "READ", "TIME"}, rows)
		fmt.Println()
	}
}
