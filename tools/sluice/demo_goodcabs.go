package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"sluice/internal/store"
	"sluice/tools/sluice/traffic"
)

const (
	cabDaysLoaded  = 120
	cabTripsPerDay = 1000
	cabViews       = "transportation.gold.fact_trips_"
	cabManager     = "vadodara_manager"
)

var goodCabsExample = example{
	name:  "goodcabs",
	title: "GoodCabs: daily files become a view for each city's team",
	load:  (*demo).loadGoodCabs,
	tick:  (*demo).landCabDay,
	pulse: `SELECT count(*) || ' trips up to ' || max(business_date) FROM transportation.gold.fact_trips`,
}

func (d *demo) goodCabs() traffic.GoodCabs {
	return traffic.GoodCabs{Seed: demoSeed, Landing: d.path("landing", "goodcabs"), TripsPerDay: cabTripsPerDay}
}

func (d *demo) loadGoodCabs(ctx context.Context) error {
	if err := d.goodCabs().LandDays(cabDaysLoaded); err != nil {
		return err
	}
	if err := d.deployAndRun(ctx, "goodcabs", settings{"landing": d.goodCabs().Landing}); err != nil {
		return err
	}
	for _, city := range traffic.CabCities {
		name := strings.ToLower(city.Name)
		if err := d.AddMembers(ctx, name+"_team"); err != nil {
			return err
		}
		if err := d.execute(ctx, fmt.Sprintf("GRANT SELECT ON VIEW %s%s TO %[2]s_team", cabViews, name)); err != nil {
			return err
		}
	}
	err := d.answer(ctx, "Trips, revenue and ratings by city. Each city's view is granted to its team.", `
		SELECT city_name AS city, count(*) AS trips, sum(sales_amt) AS revenue,
			avg(passenger_rating)::DECIMAL(4,2) AS passenger_rating, avg(driver_rating)::DECIMAL(4,2) AS driver_rating
		FROM transportation.gold.fact_trips GROUP BY city_name ORDER BY city_name`)
	if err != nil {
		return err
	}
	return d.actAsCabManager(ctx)
}

func (d *demo) actAsCabManager(ctx context.Context) error {
	manager, err := d.signIn(ctx, cabManager, "vadodara_team")
	if err != nil {
		return err
	}
	err = manager.answer(ctx, "A member of vadodara_team reads Vadodara's view:", `
		SELECT day_of_week, count(*) AS trips, avg(passenger_rating)::DECIMAL(4,2) AS passenger_rating
		FROM `+cabViews+`vadodara GROUP BY day_of_week ORDER BY avg(passenger_rating) DESC`)
	if err != nil {
		return err
	}
	switch err := manager.execute(ctx, "SELECT count(*) FROM "+cabViews+"surat"); {
	case errors.Is(err, store.ErrNotFound):
		fmt.Printf("The same member is refused Surat's view:\n%s\n\n", err)
		return nil
	case err == nil:
		return fmt.Errorf("%s can read Surat's view: see `sluice access explain %[1]s %ssurat`", cabManager, cabViews)
	default:
		return err
	}
}

// landCabDay lands the next day's export every five seconds, until the year is out.
func (d *demo) landCabDay(_ context.Context, now time.Time) error {
	for day := cabDaysLoaded; day < traffic.CabDays && now.Unix()%5 == 0; day++ {
		if landed, err := d.goodCabs().LandDay(day); landed || err != nil {
			return err
		}
	}
	return nil
}
