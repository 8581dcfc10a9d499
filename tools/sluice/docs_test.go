package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"sluice/examples"
	"sluice/internal/localstack"
	"sluice/internal/stacktest"
	"sluice/tools/sluice/traffic"
)

const checkout = "../.."

var (
	fence       = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	link        = regexp.MustCompile(`\]\(([^):]+)\)`) // no colon, so no URL
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	inlineCode  = regexp.MustCompile("`[^`\n]*`")
	notInAnchor = regexp.MustCompile(`[^\w -]`)
)

// block is a fenced block of a page.
type block struct{ where, language, text string }

func readPage(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func blocksOf(t *testing.T, path string) (blocks []block) {
	page := readPage(t, path)
	for _, at := range fence.FindAllStringSubmatchIndex(page, -1) {
		line := strconv.Itoa(strings.Count(page[:at[0]], "\n") + 1)
		blocks = append(blocks, block{filepath.Base(path) + ":" + line, page[at[2]:at[3]], page[at[4]:at[5]]})
	}
	return blocks
}

func anchorsOf(t *testing.T, path string) (anchors []string) {
	for _, title := range heading.FindAllStringSubmatch(fence.ReplaceAllString(readPage(t, path), ""), -1) {
		anchors = append(anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-"))
	}
	return anchors
}

func TestDocs_LinksLeadSomewhereAndCommandsParse(t *testing.T) {
	readme := checkout + "/README.md"
	pages, err := filepath.Glob(checkout + "/docs/*.md")
	if err != nil || len(pages) == 0 {
		t.Fatal("found no pages: ", err)
	}
	for _, page := range pages {
		if !strings.Contains(readPage(t, readme), "(docs/"+filepath.Base(page)) {
			t.Errorf("the README has no link to %s", page)
		}
	}
	for _, page := range append(pages, readme) {
		prose := inlineCode.ReplaceAllString(fence.ReplaceAllString(readPage(t, page), ""), "")
		for _, found := range link.FindAllStringSubmatch(prose, -1) {
			file, anchor, _ := strings.Cut(found[1], "#")
			target := page
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			if !exists(target) || anchor != "" && !slices.Contains(anchorsOf(t, target), anchor) {
				t.Errorf("%s: the link to %s leads nowhere", page, found[1])
			}
		}
		for _, b := range blocksOf(t, page) {
			if b.language == "sh" {
				checkCalls(t, b.where, b.text)
			}
		}
	}
}

// follow does what a page says, in one shell session with testdata/reader.sh:
//
//   - An sh block is run, and must succeed. One that is `sluice dev` alone stays up.
//   - A text block is output of the sh block before it. Spacing does not count,
//     "..." is anything, and a line that starts with "sluice: " means a failure.
//   - A block whose first line is a comment with a file's name is written there.
func (s shell) follow(page string) {
	root, err := filepath.Abs(checkout)
	s.must(err)
	temporal, err := localstack.TemporalCLI(s.Context())
	s.must(err)
	path := []string{filepath.Dir(binary), os.Getenv("PATH"), filepath.Dir(temporal)}
	s = s.with("CHECKOUT="+root, "SESSION="+filepath.Join(s.TempDir(), "variables"), "BASH_ENV="+root+"/tools/sluice/testdata/reader.sh",
		"PATH="+strings.Join(path, ":"))
	fileName := regexp.MustCompile(`^(?:--|#) (\S+\.\w+)\n`)
	blocks := append(blocksOf(s.T, filepath.Join(root, page)), block{})
	for i, b := range blocks {
		switch name := fileName.FindStringSubmatch(b.text); {
		case name != nil:
			s.write(name[1], b.text)
		case b.text == "sluice dev\n":
			s.server("dev")
		case b.language == "sh" && blocks[i+1].language == "text":
			s.runBlock(b, blocks[i+1].text)
		case b.language == "sh":
			s.runBlock(b, "")
		}
	}
}

func (s shell) runBlock(b block, want string) {
	ctx, cancel := context.WithTimeout(s.Context(), waitLimit)
	defer cancel()
	bash := exec.CommandContext(ctx, "bash", "-c", b.text)
	bash.Dir, bash.Env, bash.WaitDelay = s.dir, s.env, waitLimit
	output, err := bash.CombinedOutput()
	if (err != nil) != strings.Contains("\n"+want, "\nsluice: ") {
		s.Fatalf("%s: ended with %v:\n%s\n%s", b.where, err, b.text, output)
	}
	oneSpace := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	for line := range strings.Lines(want) {
		pattern := strings.ReplaceAll(regexp.QuoteMeta(oneSpace(line)), `\.\.\.`, ".*")
		if !regexp.MustCompile(`(^| )` + pattern + `( |$)`).MatchString(oneSpace(string(output))) {
			s.Errorf("%s: the output lacks %q:\n%s", b.where, line, output)
		}
	}
}

func TestDocs_Readme(t *testing.T) {
	t.Parallel()
	newShell(t).follow("README.md")
}

func TestDocs_GettingStarted(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.follow("docs/getting-started.md")
	s.mentions(s.ok("__complete", "status", "sa"), "sales\n")
}

func TestDocs_Guides(t *testing.T) {
	t.Parallel()
	customers := stacktest.Postgres(t)
	s := newShell(t).with("CUSTOMERS_URL=" + customers)
	db, err := pgx.Connect(t.Context(), customers)
	s.must(err)
	defer db.Close(t.Context())
	s.must(traffic.FinGuard{}.LoadCustomers(t.Context(), db))
	s.must(os.CopyFS(filepath.Join(s.dir, "examples"), examples.Files))

	s.follow("docs/guides.md")
	s.expect("SELECT count(*) FROM finguard.silver.customers", "1000")
	s.eventually("the stream that tctl started has been cancelled", func() bool {
		status := s.ok("status", "orders")
		return strings.Contains(status, "stopped") && strings.Contains(status, "workflow orders-stream")
	})
}
