package landing

import (
	"fmt"
	"testing"
	"time"

	"sluice/internal/blob"
	"sluice/internal/source"
	"sluice/internal/stacktest"
)

func TestPollListsOnlyTheLastKeysOfABucketThatFillsInOrder(t *testing.T) {
	url := stacktest.S3(t)
	store, err := blob.Open(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	put := func(name string) {
		if err := store.Overwrite(t.Context(), "in/"+name, nil); err != nil {
			t.Fatal(err)
		}
	}
	var tail []string
	for i := range 2 * tailObjects {
		tail = append(tail, fmt.Sprintf("b%03d", i))
		put(tail[i])
	}
	area, err := Open(t.Context(), Config{Path: url + "/in"})
	if err != nil {
		t.Fatal(err)
	}
	wantPoll(t, area, tail...)
	b := area.(*bucket)
	b.nextListing = time.Now().Add(time.Hour)                                 // as in a very large one
	time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second))) // S3's times are in seconds
	put("a")
	put("c")
	wantPoll(t, area, append(tail[tailObjects:], "c")...)
	if rest := area.Rest(); rest != source.PollInterval {
		t.Errorf("it rests for %s", rest)
	}

	// The next full listing finds the key that is out of order, and trusts the order no more.
	b.nextListing = time.Time{}
	all := append(append([]string{"a"}, tail...), "c")
	wantPoll(t, area, all...)
	b.nextListing = time.Now().Add(time.Hour)
	if rest := area.Rest(); rest < time.Minute {
		t.Errorf("it rests for only %s", rest)
	}
	wantPoll(t, area, all...)
}
