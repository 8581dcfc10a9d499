package traffic

import (
	"encoding/json"
	"time"
)

var stations = []struct {
	city                             string
	latitude, longitude, temperature float64
}{
	{"Amsterdam", 52.37, 4.90, 11}, {"Bangkok", 13.76, 100.50, 29}, {"Berlin", 52.52, 13.40, 10}, {"Cairo", 30.04, 31.24, 23},
	{"Cape Town", -33.92, 18.42, 17}, {"Chicago", 41.88, -87.63, 11}, {"Dubai", 25.20, 55.27, 28}, {"Lagos", 6.52, 3.38, 27},
	{"London", 51.51, -0.13, 11}, {"Mexico City", 19.43, -99.13, 17}, {"Mumbai", 19.08, 72.88, 28}, {"Nairobi", -1.29, 36.82, 19},
	{"New York", 40.71, -74.01, 13}, {"Paris", 48.86, 2.35, 12}, {"Reykjavík", 64.15, -21.94, 5}, {"São Paulo", -23.55, -46.63, 20},
	{"Singapore", 1.35, 103.82, 28}, {"Sydney", -33.87, 151.21, 18}, {"Tokyo", 35.68, 139.69, 16}, {"Toronto", 43.65, -79.38, 9},
}

// Weather makes up the readings of twenty stations.
type Weather struct{ Seed uint64 }

// Readings returns one reading from each station.
func (w Weather) Readings(at time.Time) []Message {
	random := stream(w.Seed, at.Unix())
	messages := make([]Message, len(stations))
	for i, station := range stations {
		cloud := random.IntN(101)
		condition, rain := []string{"Clear", "Partly Cloudy", "Cloudy", "Rain", "Thunderstorm"}[cloud/23], max(0, cloud-68)
		value, _ := json.Marshal(map[string]any{ // holds only strings and numbers
			"city": station.city, "latitude": station.latitude, "longitude": station.longitude,
			"temperature": hundredths(station.temperature + 3*random.NormFloat64()),
			"humidity":    35 + cloud/2 + random.IntN(15), "wind_speed": hundredths(float64(cloud)/8 + 10*random.Float64()),
			"pressure": 1025 - cloud/4, "precipitation": hundredths(float64(rain) / 4), "cloud_cover": cloud,
			"weather_condition": condition, "timestamp": at.UTC().Format(time.DateTime),
		})
		messages[i] = Message{[]byte(station.city), value}
	}
	return messages
}
