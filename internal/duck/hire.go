package duck

import (
	"database/sql"
	"time"
)

// dismissal is how long an instance keeps its threads after its last large work.
const dismissal = 3 * time.Second

// Hire gives an instance all the threads of its share until release is called. From
// then on it has them only around such work: otherwise each statement runs on its
// caller's thread, which for a small one is a fifth faster than handing it over.
func (b *Budget) Hire(db *sql.DB) (release func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	i := b.instances[db]
	i.hires++
	i.resting = false
	b.divide()
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		i.hires--
		i.releases++
		releases := i.releases
		time.AfterFunc(dismissal, func() {
			b.mu.Lock()
			defer b.mu.Unlock()
			if i.hires == 0 && i.releases == releases {
				i.resting = true
				b.divide()
			}
		})
	}
}
