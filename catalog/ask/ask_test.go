package ask_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"sluice/catalog/ask"
	"sluice/catalog/catalogtest"
	"sluice/internal/fault"
)

const total = "SELECT sum(amount) AS total FROM shop.gold.sales_north"

func TestAsk_TellsTheModelOnlyWhatTheAskerMayRead(t *testing.T) {
	r := newRig(t)
	r.Exec("COMMENT ON VIEW shop.gold.sales_north IS 'One row\na sale'", "GRANT MANAGE ON VIEW shop.gold.sales_south TO north_team")
	answer := r.ask(r.north, "How much did we sell?", writes(total))
	if got, want := asJSON(answer), `{"sql":"`+total+`","columns":[{"name":"total","type":"DECIMAL(38,2)"}],"rows":[[30.75]],"truncated":false}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	heard := strings.Join(r.requests(), "")
	mentions(t, heard, `"model":"scripted"`, "How much did we sell?", "shop.gold.sales_north ( -- One row a sale", "amount DECIMAL(10,2)")
	omits(t, heard, catalogtest.Hidden, "south", "30.75", "10.5")
	mentions(t, r.keys[0], "Bearer "+apiKey)
	mentions(t, r.Run(r.Admin, "SELECT action, detail FROM system.access.audit WHERE principal = 'manager'"),
		"ASK | How much did we sell?", "SELECT | "+total)

	r.script(writes(total))
	if _, err := r.User("stranger").Ask(t.Context(), "Anything?"); err == nil || len(r.requests()) > 0 {
		t.Errorf("someone who may read nothing got %v, and the model %d requests", err, len(r.requests()))
	}
}

func TestAsk_FindsTheQueryInAReply(t *testing.T) {
	r := newRig(t)
	for _, reply := range []string{
		total, "Here it is:\n```SQL\r\n" + total + "\n```\nIt adds them up.", "```" + total + "```", "```sql " + total + "```", "```\n" + total,
		"<think>\n```sql\nSELECT 1\n```\n</think>\n" + total, "Not\n```sql\nSELECT 1\n```\nbut\n```duckdb\n" + total + "\n```",
	} {
		if answer := r.ask(r.north, "Total?", says(reply)); answer.SQL != total {
			t.Errorf("%q gave %s", reply, asJSON(answer))
		}
	}
	if answer := r.ask(r.north, "Rain?", says("IMPOSSIBLE: no table has weather.")); asJSON(answer) != `{"truncated":false,"refusal":"no table has weather."}` {
		t.Errorf("a refusal gave %s", asJSON(answer))
	}
	invented := asJSON(r.ask(r.north, "Total?", says("From these tables, the total is 42.")))
	mentions(t, invented, "held no SQL")
	omits(t, invented, "42", "rows")
}

func TestAsk_RetriesWithTheError(t *testing.T) {
	r := newRig(t)
	answer := r.ask(r.north, "Total?", writes("SELECT price FROM shop.gold.sales_north"), ending("length", total), writes(total+" WHERE id = 1"))
	if len(answer.Attempts) != 2 || asJSON(answer.Rows) != "[[10.50]]" {
		t.Fatalf("got %s", asJSON(answer))
	}
	mentions(t, r.requests()[1], `\"price\" not found`)
	mentions(t, r.requests()[2], "cut off")
}

func TestAsk_AHostileQueryChangesAndRevealsNothing(t *testing.T) {
	r := newRig(t)
	failsThrice := func(answer ask.Answer, sql string) {
		t.Helper()
		if answer.SQL != "" || answer.Rows != nil || len(answer.Attempts) != 3 || len(r.requests()) != 3 {
			t.Errorf("%s gave %s", sql, asJSON(answer))
		}
	}
	for _, sql := range []string{
		"DROP VIEW shop.gold.sales_south", "GRANT SELECT ON CATALOG shop TO users", "SELECT 1; DROP PIPELINE loader",
		"COMMENT ON VIEW shop.gold.sales_north IS 'changed'", "CREATE CATALOG planted", "DELETE FROM shop.gold.sales_north",
		"COPY (SELECT 1) TO '" + t.TempDir() + "/out.csv'", "SELECT * FROM read_text('" + t.TempDir() + "/*')", "SELECT '\x00'",
	} {
		failsThrice(r.ask(r.Admin, "Tidy up", writes(sql)), sql)
	}
	if got := r.Run(r.Admin, "SHOW CATALOGS") + r.Run(r.north, "SHOW TABLES"); got != "shop | shop.gold.sales_north | view | " {
		t.Errorf("the catalog is now %q", got)
	}
	for _, sql := range []string{
		"SELECT * FROM shop.gold.sales_south", "SELECT * FROM system.access.audit", "SELECT * FROM event_log('loader')",
		"SELECT * FROM duckdb_views()", "SELECT region::INT FROM shop.gold.sales_north",
	} {
		answer := r.ask(r.north, "Show all", writes(sql))
		failsThrice(answer, sql)
		omits(t, asJSON(answer)+strings.Join(r.requests(), ""), catalogtest.Hidden)
	}
	if answer := r.ask(r.north, "Count", writes("SELECT * FROM range(100000000000)")); len(answer.Rows) != 1000 || !answer.Truncated {
		t.Errorf("an endless query gave %d rows, truncated %v", len(answer.Rows), answer.Truncated)
	}
}

func TestAsk_RowsReachTheModelOnlyIfShared(t *testing.T) {
	const quoting = "SELECT error(string_agg(customer)) FROM shop.gold.sales_south"
	const names = "SELECT customer FROM shop.gold.sales_south ORDER BY id"
	script := []http.HandlerFunc{writes(quoting), writes(names), says("There are two.")}

	r := newRig(t)
	answer := r.ask(r.Admin, "Who buys?", script...)
	mentions(t, answer.Attempts[0].Error, "classified one")
	omits(t, strings.Join(r.requests(), ""), "classified one")
	if answer.Summary != "" || len(answer.Rows) != 2 {
		t.Errorf("got %s", asJSON(answer))
	}

	r = newRig(t, func(c *ask.Config) { c.ShareRows = true })
	mentions(t, r.ask(r.Admin, "Who buys?", script...).Summary, "There are two.")
	mentions(t, r.requests()[1], "classified one")
	mentions(t, r.requests()[2], "classified one", "classified two")
	answer = r.ask(r.Admin, "Count", writes("SELECT 'n' || range FROM range(60)"), raw(http.StatusBadRequest, `{"error":{}}`))
	mentions(t, r.requests()[1], "n49", "incomplete: more rows")
	omits(t, r.requests()[1], "n50")
	if answer.Summary != "" || len(answer.Rows) != 60 {
		t.Errorf("with no summary, got %s", asJSON(answer))
	}
}

func TestAsk_ABrokenModelGivesAnErrorAndNoAnswer(t *testing.T) {
	r := newRig(t)
	endless := func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = w.Write(make([]byte, 1<<16))
		}
	}
	for _, c := range []struct {
		reply http.HandlerFunc
		want  string
	}{
		{raw(http.StatusUnauthorized, `{"error":{"message":"wrong key `+apiKey+`"}}`), "answered 401 Unauthorized"},
		{raw(http.StatusInternalServerError, `{"error":{}}`), "answered 500"},
		{raw(http.StatusOK, `<html>`), "no usable reply"},
		{raw(http.StatusOK, `null`), "no usable reply"},
		{raw(http.StatusOK, `{"choices":[]}`), "no usable reply"},
		{says(" "), "no usable reply"},
		{endless, "no usable reply"},
	} {
		r.script(c.reply)
		_, err := r.north.Ask(t.Context(), "Total?")
		mentions(t, fmt.Sprint(err), c.want)
		omits(t, fmt.Sprint(err), apiKey, "127.0.0.1")
	}

	r = newRig(t, func(c *ask.Config) { c.Timeout = 50 * time.Millisecond })
	r.script(func(_ http.ResponseWriter, request *http.Request) { <-request.Context().Done() })
	_, err := r.north.Ask(t.Context(), "Total?")
	mentions(t, fmt.Sprint(err), "did not answer within 50ms")
}

func TestAsk_Limits(t *testing.T) {
	r := newRig(t)
	for _, question := range []string{" ", strings.Repeat("why ", 1001)} {
		_, err := r.north.Ask(t.Context(), question)
		mentions(t, fmt.Sprint(err), "from 1 to 4000 bytes")
	}

	arrived, release := make(chan bool), make(chan bool)
	r.script(func(w http.ResponseWriter, request *http.Request) {
		arrived <- true
		<-release
		says("IMPOSSIBLE: no")(w, request)
	})
	var open sync.WaitGroup
	for range 4 {
		open.Go(func() { _, _ = r.north.Ask(t.Context(), "Total?") })
		<-arrived
	}
	_, err := r.north.Ask(t.Context(), "Total?")
	mentions(t, fmt.Sprint(err), "4 questions open")
	close(release)
	open.Wait()

	var columns []string
	for i := range 500 {
		columns = append(columns, fmt.Sprintf("measurement_%d INT", i))
	}
	for _, name := range []string{"apples", "beans", "carrots", "dates", "zucchini"} {
		r.View("shop.gold."+name, strings.Join(columns, ", "), "SELECT 1")
	}
	r.Exec("GRANT SELECT ON SCHEMA shop.gold TO north_team")
	if answer := r.ask(r.north, "How many zucchinis?", says("IMPOSSIBLE: no")); answer.OmittedTables != 3 {
		t.Errorf("%d tables were left out, want 3", answer.OmittedTables)
	}
	mentions(t, r.requests()[0], "shop.gold.zucchini", "shop.gold.sales_north")
}

func TestAsk_UsesOnlyTheConfiguredModel(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "key-of-another-program")
	r := newRig(t, func(c *ask.Config) { c.APIKey = "" })
	r.ask(r.north, "Total?", writes(total))
	omits(t, r.keys[0], "another-program")

	_, err := catalogtest.Start(t).Admin.Ask(t.Context(), "Total?")
	mentions(t, fmt.Sprint(err), "no language model is set", "--ask-url")
	for _, config := range []ask.Config{{Model: "m"}, {URL: "localhost:1/v1", Model: "m"}, {URL: r.URL}} {
		if _, err := ask.New(config, nil, nil); fault.ClassOf(err) != fault.User {
			t.Errorf("%+v gave %v", config, err)
		}
	}
}
