package traffic

import (
	"bytes"
	"fmt"
	"math"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// CabCity is a city that GoodCabs serves.
type CabCity struct {
	ID, Name string
	share    int // of each hundred trips
	perKm    int
	rating   float64
}

// CabCities are all of them.
var CabCities = []CabCity{
	{"AP01", "Visakhapatnam", 7, 12, 8.4}, {"CH01", "Chandigarh", 9, 12, 7.9}, {"GJ01", "Surat", 13, 10, 6.4},
	{"GJ02", "Vadodara", 8, 10, 6.6}, {"KA01", "Mysore", 4, 15, 8.7}, {"KL01", "Kochi", 12, 14, 8.5},
	{"MP01", "Indore", 10, 11, 7.8}, {"RJ01", "Jaipur", 17, 16, 8.6}, {"TN01", "Coimbatore", 5, 11, 7.9},
	{"UP01", "Lucknow", 15, 12, 6.5},
}

// CabDays is how many daily exports there can be: May to December 2025.
const CabDays = 245

var firstCabDay = time.Date(2025, time.May, 1, 0, 0, 0, 0, time.UTC)

// GoodCabs writes a cab company's exports into a landing folder.
type GoodCabs struct {
	Seed        uint64
	Landing     string
	TripsPerDay int
}

// LandDays lands the city list and the exports of the first days, but for those
// that are there already.
func (g GoodCabs) LandDays(days int) error {
	cities := bytes.NewBufferString("city_id,city_name\r\n")
	for _, city := range CabCities {
		fmt.Fprintf(cities, "%s,%s\r\n", city.ID, city.Name)
	}
	_, err := land(filepath.Join(g.Landing, "city", "city.csv"), cities.Bytes())
	for day := 0; day < days && err == nil; day++ {
		_, err = g.LandDay(day)
	}
	return err
}

// LandDay lands one export, and reports whether it is new. Beside its own trips
// it holds corrections of trips from a day and from a month before.
func (g GoodCabs) LandDay(day int) (bool, error) {
	trips := g.trips(day)
	for _, age := range []int{1, 30} {
		if day >= age {
			corrected := g.trips(day - age)[day%g.TripsPerDay]
			corrected.fare += 10 + age
			trips = append(trips, corrected)
		}
	}
	export := bytes.NewBufferString("trip_id,date,city_id,passenger_type,distance_travelled(km),fare_amount,passenger_rating,driver_rating\r\n")
	for _, t := range trips {
		fmt.Fprintf(export, "%s,%s,%s,%s,%d,%d,%s,%s\r\n",
			t.id, t.date.Format(time.DateOnly), t.city, t.passenger, t.km, t.fare, t.passengerRating, t.driverRating)
	}
	name := "trip_export_" + firstCabDay.AddDate(0, 0, day).Format(time.DateOnly) + ".csv"
	return land(filepath.Join(g.Landing, "trips", name), export.Bytes())
}

type trip struct {
	id, city, passenger           string
	date                          time.Time
	km, fare                      int
	passengerRating, driverRating string
}

func (g GoodCabs) trips(day int) []trip {
	random, date := stream(g.Seed, int64(day)), firstCabDay.AddDate(0, 0, day)
	rate := func(mean float64) string {
		return strconv.Itoa(min(10, max(1, int(math.Round(mean+random.NormFloat64())))))
	}
	trips := make([]trip, g.TripsPerDay)
	for i := range trips {
		city, km := cabCityAt(random.IntN(100)), 5+random.IntN(30)
		t := trip{
			id:   fmt.Sprintf("TRP%s%s%08x", strings.ToUpper(city.Name[:3]), date.Format("060102"), i),
			city: city.ID, passenger: pick(random, "new", "repeated", "repeated"), date: date,
			km: km, fare: 30 + km*city.perKm + random.IntN(20),
			passengerRating: rate(city.rating), driverRating: rate(city.rating + 0.2),
		}
		switch random.IntN(1000) { // each breaks one of the pipeline's expectations
		case 0:
			t.date = time.Unix(0, 0).UTC()
		case 1:
			t.driverRating = "0"
		case 2:
			t.passengerRating = ""
		}
		trips[i] = t
	}
	return trips
}

func cabCityAt(percentile int) CabCity {
	i := 0
	for ; percentile >= CabCities[i].share; i++ {
		percentile -= CabCities[i].share
	}
	return CabCities[i]
}
