//go:build linux

package main

import (
	"fmt"
	"slices"
	"time"
)

func percentile(values []float64, share float64) float64 {
	return slices.Sorted(slices.Values(values))[min(int(share*float64(len(values))), len(values)-1)]
}

func median(values []float64) float64 { return percentile(values, 0.5) }

// ratios divides each round's value by the base's in that round.
func ratios(values, base []float64) []float64 {
	result := make([]float64, len(values))
	for i, v := range values {
		result[i] = v / base[i]
	}
	return result
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// spread describes times that are in milliseconds.
func spread(times []float64) string {
	return fmt.Sprintf("median %.1f ms, p99 %.1f ms, worst %.1f ms", median(times), percentile(times, 0.99), slices.Max(times))
}
