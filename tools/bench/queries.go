package main

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"sluice/internal/duck"
)

const (
	manyTripsPerDay = 10_000_000/cabDays + 1
	readers         = 50
	byWeekday       = `SELECT day_of_week, count(*) AS trips, sum(sales_amt) AS revenue FROM %s GROUP BY day_of_week ORDER BY day_of_week`
	cityView        = "transportation.gold.fact_trips_vadodara"
)

type weekday struct {
	Day            string
	Trips, Revenue int64
}

// queries loads ten million trips and reads them as a member of one city's team.
func queries(ctx context.Context, s settings) error {
	return withStack(ctx, s, func(st *stack) error {
		c, err := landCabs(st, manyTripsPerDay)
		if err != nil {
			return err
		}
		var load times
		peak := peakMemory(st.PID)
		err = c.run(ctx, &load)
		if memory := peak(); err == nil {
			report(fmt.Sprintf("GoodCabs with %d trips", cabDays*manyTripsPerDay), short(load[0])+" in "+memory.String())
			err = readAsManager(ctx, st)
		}
		if err != nil {
			return err
		}
		var oneFile times
		if err = c.runNextDay(ctx, &oneFile); err == nil {
			report(fmt.Sprintf("One new file of %d trips into those", manyTripsPerDay), short(oneFile[0]))
		}
		return err
	})
}

func readAsManager(ctx context.Context, s *stack) error {
	token, err := s.sluice(ctx, "", "user", "add", "manager")
	if err != nil {
		return err
	}
	if err := s.do(ctx, "grant", "select", cityView, "--to", "manager"); err != nil {
		return err
	}
	connect := func() (*pgx.Conn, error) { return s.connect(ctx, "manager", token, "transportation") }
	manager, err := connect()
	if err != nil {
		return err
	}
	defer manager.Close(ctx)
	if err := compareWithDuckDB(ctx, s, manager); err != nil {
		return err
	}
	var trivial, crowd times
	for range 200 {
		if err := trivial.measure(func() error { return manager.QueryRow(ctx, "SELECT 1").Scan(new(int)) }); err != nil {
			return err
		}
	}
	report("`SELECT 1` over the Postgres protocol", trivial.percentiles())
	err = crowd.measure(func() error {
		var group errgroup.Group
		for range readers {
			group.Go(func() error {
				reader, err := connect()
				if err != nil {
					return err
				}
				defer reader.Close(ctx)
				_, err = weekdaysOf(ctx, reader)
				return err
			})
		}
		return group.Wait()
	})
	if err == nil {
		report(fmt.Sprintf("%d readers run that group-by at once, with no error", readers), short(crowd[0]))
	}
	return err
}

func weekdaysOf(ctx context.Context, reader *pgx.Conn) ([]weekday, error) {
	rows, _ := reader.Query(ctx, fmt.Sprintf(byWeekday, cityView)) // the error comes again from the rows
	return pgx.CollectRows(rows, pgx.RowToStructByPos[weekday])
}

func compareWithDuckDB(ctx context.Context, s *stack, manager *pgx.Conn) error {
	db, err := duck.Open(ctx, duck.Config{})
	if err != nil {
		return err
	}
	defer db.Close()
	files, err := s.liveFiles("trips", "city", "calendar")
	if err != nil {
		return err
	}
	bareQuery := fmt.Sprintf(byWeekday, files[0]+" t JOIN "+files[1]+" USING (city_id) JOIN "+files[2]+
		" d ON t.business_date = d.date WHERE city_id = 'GJ02'")
	var governed, bare times
	for range 4 * s.repeats {
		var ours, theirs []weekday
		if err := governed.measure(func() (err error) { ours, err = weekdaysOf(ctx, manager); return err }); err != nil {
			return err
		}
		if err := bare.measure(func() (err error) { theirs, err = bareWeekdays(ctx, db, bareQuery); return err }); err != nil {
			return err
		}
		if len(ours) == 0 || fmt.Sprint(ours) != fmt.Sprint(theirs) {
			return fmt.Errorf("the view gave %v, but DuckDB %v", ours, theirs)
		}
	}
	report("A city view's group-by over those, for a member of its team", governed.String())
	report("The same in bare DuckDB on the same files", bare.String())
	return nil
}

func bareWeekdays(ctx context.Context, db *sql.DB, query string) (all []weekday, err error) {
	rows, err := db.QueryContext(ctx, "SELECT day_of_week, trips, revenue::BIGINT FROM ("+query+")")
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var day weekday
		if err := rows.Scan(&day.Day, &day.Trips, &day.Revenue); err != nil {
			return nil, err
		}
		all = append(all, day)
	}
	return all, rows.Err()
}

// liveFiles gives a read_parquet call for each of some silver tables.
func (s *stack) liveFiles(tables ...string) (calls []string, err error) {
	for _, name := range tables {
		table, err := s.deltaTable("transportation.silver." + name)
		if err != nil {
			return nil, err
		}
		files, err := table.live()
		if err != nil {
			return nil, err
		}
		calls = append(calls, "read_parquet("+duck.Strings(files)+")")
	}
	return calls, nil
}
