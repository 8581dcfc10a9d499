package main

import (
	"context"
	"time"

	"sluice/tools/sluice/traffic"
)

const weatherHub = "weather"

var (
	weather        = traffic.Weather{Seed: demoSeed}
	weatherExample = example{
		name:  "weather",
		title: "Weather: readings from Event Hubs, always summed up by city",
		load:  (*demo).loadWeather,
		tick: func(d *demo, ctx context.Context, now time.Time) error {
			return d.producer.Send(ctx, weatherHub, weather.Readings(now))
		},
		pulse: `SELECT sum(reading_count) || ' readings' FROM weather.gold.gold_data`,
	}
)

func (d *demo) loadWeather(ctx context.Context) error {
	// The local broker stands in for Event Hubs, as Azure's emulator would.
	hub := "Endpoint=sb://" + d.local.KafkaBrokers + ";SharedAccessKeyName=demo;SharedAccessKey=not-checked;UseDevelopmentEmulator=true"
	if err := d.PutSecret(ctx, "weather", "eventhubs", hub); err != nil {
		return err
	}
	var messages []traffic.Message
	for minutes := 59; minutes >= 0; minutes-- {
		messages = append(messages, weather.Readings(time.Now().Add(-time.Duration(minutes)*time.Minute))...)
	}
	if err := d.producer.Send(ctx, weatherHub, messages); err != nil {
		return err
	}
	if err := d.deployAndRun(ctx, "weather", nil); err != nil {
		return err
	}
	return d.answer(ctx, "Means by city:", `
		SELECT city, avg_temperature::DECIMAL(4,1) AS temperature, avg_humidity::DECIMAL(4,1) AS humidity,
			avg_wind_speed::DECIMAL(4,1) AS wind_speed, reading_count AS readings
		FROM weather.gold.gold_data ORDER BY city`)
}
