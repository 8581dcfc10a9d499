package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"sluice/internal/blob"
	"sluice/internal/stacktest"
	"sluice/internal/stacktest/kafkatest"
)

var (
	storeAs   = flag.String("store-as", "", "write this folder of testdata/stored; see the README there")
	storeWith = flag.String("store-with", "", "the release's binary, for -store-as")
)

const storedDir = "testdata/stored"

// storedInput is what the release ran, what it streamed, and what today's code gets.
var storedInput = []struct{ events, changes string }{
	{"1,ask,5 1,answer,6 -1,ask,6", "1,red,10,false 2,red,10,false 3,blue,10,false"},
	{"2,ask,75 5,ask,76 5,answer,77", "1,blue,30,false 3,blue,30,true"},
	// A repeat, the answer to a held row, a late row, and one that closes the open window.
	// Then changes older than an update and than a delete, and a new one.
	{"2,ask,75 2,answer,80 3,ask,7 4,ask,200", "1,green,20,false 3,green,20,false 2,blue,40,false"},
}

// storedRows has each query's rows as stored, and after the last input.
var storedRows = []struct{ query, stored, after string }{
	{"SELECT id FROM desk.default.events ORDER BY 1", "1 1 2 5 5", "1 1 2 2 2 3 4 5 5"},
	{"SELECT count(*) FROM desk.default.events VERSION AS OF 1", "2", "2"},
	{"SELECT count(*) FROM quarantine('desk.default.events')", "1", "1"},
	{"SELECT second, n FROM desk.default.windows ORDER BY 1", "0,2", "0,2 60,5"},
	{"SELECT count(*) FROM quarantine('desk.default.windows')", "0", "1"},
	{"SELECT id FROM desk.default.distinct_events ORDER BY 1", "1 1 2 5 5", "1 1 2 2 4 5 5"},
	{"SELECT id, second FROM desk.default.answers ORDER BY 1", "1,6 5,77", "1,6 2,80 5,77"},
	{"SELECT kind, id, n FROM desk.default.last_seen ORDER BY 1", "answer,5,2 ask,5,3", "answer,5,3 ask,5,6"},
	{"SELECT kind, n FROM desk.default.kinds ORDER BY 1", "answer,2 ask,3", "answer,3 ask,6"},
	{"SELECT id FROM desk.default.asks ORDER BY 1", "1 2 5", "1 2 2 3 4 5"},
	{"SELECT count(*) FROM desk.default.changes", "5", "8"},
	{"SELECT id, team FROM desk.default.agents ORDER BY 1", "1,blue 2,red", "1,blue 2,blue"},
	{"SELECT id FROM table_changes('desk.default.agents', 1) WHERE _change_type = 'delete'", "3", "3"},
	{"SELECT id, team, __START_AT, __END_AT FROM desk.default.agent_history ORDER BY 1, 3",
		"1,red,10,30 1,blue,30, 2,red,10, 3,blue,10,30",
		"1,red,10,20 1,green,20,30 1,blue,30, 2,red,10,40 2,blue,40, 3,blue,10,20 3,green,20,30"},
}

const storedAccess = `CREATE FUNCTION desk.default.own_team(team STRING) RETURNS BOOLEAN
	RETURN is_account_group_member(team) OR current_user() = 'admin'`

// deskSite is a site with the outside systems of the stored pipeline.
type deskSite struct {
	*site
	landing blob.Store
	brokers string
}

func newDeskSite(t *testing.T) deskSite {
	landing, err := blob.Open(t.Context(), stacktest.S3(t)+"/landing")
	d := deskSite{newShell(t).newSite(), landing, kafkatest.Start(t)}
	d.must(err)
	return d
}

func (d deskSite) feed(batch int) {
	input := storedInput[batch]
	d.must(d.landing.Overwrite(d.Context(), fmt.Sprint(batch, ".csv"), []byte("id,kind,second\n"+strings.ReplaceAll(input.events, " ", "\n")+"\n")))
	var messages []string
	for change := range strings.FieldsSeq(input.changes) {
		f := strings.Split(change, ",")
		messages = append(messages, fmt.Sprintf(`{"id":%s,"team":%q,"seq":%s,"gone":%s}`, f[0], f[1], f[2], f[3]))
	}
	kafkatest.Produce(d, d.brokers, "agents", messages...)
}

func TestStored_EveryReleaseOpensAndCarriesOn(t *testing.T) {
	if *storeAs != "" {
		storeRelease(t, filepath.Join(storedDir, *storeAs))
	}
	releases, _ := filepath.Glob(filepath.Join(storedDir, "release-*"))
	if len(releases) == 0 {
		t.Fatal("no release is stored")
	}
	for _, release := range releases {
		t.Run(filepath.Base(release), func(t *testing.T) { newDeskSite(t).carryOn(release) })
	}
}

func (d deskSite) carryOn(release string) {
	read := func(name string) string {
		text, err := os.ReadFile(filepath.Join(release, name))
		d.must(err)
		return string(text)
	}
	d.feed(0)
	d.feed(1)
	// This broker stands in for the release's, which gave the topic another id.
	d.inCatalog(strings.ReplaceAll(asIfNew(read("catalog.sql")), read("topic-id"), d.topicID()))
	d.inCatalog(`UPDATE tokens SET expires_at = expires_at + interval '1 day'`)
	d.must(os.CopyFS(d.warehouse, os.DirFS(filepath.Join(release, "warehouse"))))
	d.serve()
	reader := d.with("SLUICE_TOKEN=" + read("reader-token"))
	for _, rows := range storedRows {
		d.expect(rows.query, rows.stored)
	}
	reader.expect("SELECT id FROM desk.default.agents ORDER BY 1", "1")
	reader.fails("sql", "SELECT * FROM desk.default.events")

	var mu sync.Mutex
	var posted []string
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var row struct{ ID int }
		err := json.NewDecoder(r.Body).Decode(&row)
		mu.Lock()
		defer mu.Unlock()
		posted = append(posted, fmt.Sprint(row.ID, r.Header["Authorization"], err))
	}))
	defer hook.Close()
	d.putSecret("desk", "hook", hook.URL)
	d.putSecret("desk", "brokers", d.brokers)
	d.worker()
	d.ok("stop", "desk")
	d.feed(2)
	d.ok("run", "desk")
	for _, rows := range storedRows {
		d.expect(rows.query, rows.after)
	}
	reader.expect("SELECT id FROM desk.default.agents ORDER BY 1", "1 2")
	if got := d.deltaRows("desk.default.events"); got != 9 {
		d.Errorf("the Delta log has %d events", got)
	}
	mu.Lock()
	defer mu.Unlock()
	if slices.Sort(posted); strings.Join(posted, ", ") != "1 [Bearer stored] <nil>, 2 [Bearer stored] <nil>, 5 [Bearer stored] <nil>" {
		d.Errorf("the webhook got %q", posted)
	}
}

var dumpedTime = regexp.MustCompile(`'2\d{3}-\d\d-\d\d \d\d:\d\d:[\d.]+\+00'`)

// asIfNew moves a dump's times to the present, so that retention does not come to
// remove what the test expects. Those of objects stay, as Delta's ids are made of them.
func asIfNew(dump string) string {
	var moved strings.Builder
	for line := range strings.Lines(dump) {
		if !strings.HasPrefix(line, "INSERT INTO public.objects ") {
			line = dumpedTime.ReplaceAllString(line, "now()")
		}
		moved.WriteString(line)
	}
	return moved.String()
}

func (d deskSite) topicID() string {
	admin, err := kafka.NewAdminClient(&kafka.ConfigMap{"bootstrap.servers": d.brokers})
	d.must(err)
	defer admin.Close()
	described, err := admin.DescribeTopics(d.Context(), kafka.NewTopicCollectionOfTopicNames([]string{"agents"}))
	d.must(err)
	id := described.TopicDescriptions[0].TopicID
	return fmt.Sprintf("%016x%016x", uint64(id.GetMostSignificantBits()), uint64(id.GetLeastSignificantBits()))
}

// dumpNoise is pg_dump's comments, commands for psql and settings that servers differ in.
var dumpNoise = regexp.MustCompile(`(?m)^(--.*|\\(un)?restrict .*|SET transaction_timeout.*|)\n`)

func storeRelease(t *testing.T, release string) {
	defer func(today string) { binary = today }(binary)
	binary = *storeWith
	d := newDeskSite(t)
	d.must(os.Mkdir(release, 0o755))
	away := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	defer away.Close()
	d.must(os.CopyFS(filepath.Join(d.dir, "desk"), os.DirFS(filepath.Join(storedDir, "desk"))))
	d.serve()
	worker := d.worker()
	d.putSecret("desk", "hook", away.URL)
	d.putSecret("desk", "token", "Bearer stored")
	d.putSecret("desk", "brokers", d.brokers)
	d.feed(0)
	d.ok("run", "desk")
	token := strings.TrimSpace(d.ok("user", "add", "reader"))
	d.ok("group", "add", "blue", "reader")
	d.ok("grant", "select", "desk.default.agents", "--to", "blue")
	d.ok("sql", storedAccess)
	d.ok("sql", "ALTER TABLE desk.default.agents SET ROW FILTER desk.default.own_team ON (team)")
	d.ok("start", "desk")
	d.feed(1)
	for _, rows := range storedRows {
		d.eventually(rows.query+" gives "+rows.stored, func() bool { return d.result(rows.query) == rows.stored })
	}
	worker.end(syscall.SIGKILL)
	const covered = `SELECT bool_or(inline IS NOT NULL) AND bool_or(published) AND (SELECT sum(unsent) FROM outbox WHERE state = 'waiting') = 2
		FROM files f JOIN datasets USING (table_id) WHERE removed_at IS NULL`
	if d.inCatalog(covered) != "t" {
		t.Fatal("inline files, published files or unsent rows are missing")
	}
	dump := dumpNoise.ReplaceAllString(d.postgresTool("pg_dump", "--no-owner", "--inserts"), "")
	for name, text := range map[string]string{"catalog.sql": dump, "topic-id": d.topicID(), "reader-token": token} {
		d.must(os.WriteFile(filepath.Join(release, name), []byte(text), 0o644))
	}
	d.must(os.CopyFS(filepath.Join(release, "warehouse"), os.DirFS(d.warehouse)))
}
